// Package schema derives a JSON Schema from a struct, and decodes arguments by the same rules.
//
// It exists because a general validator words its errors for programmers and quotes the whole of a bad value, and
// because an inferred schema cannot have defaults and bounds. These field tags are read:
//
//	json      the name; in a result, omitempty or omitzero makes the field optional
//	arg       "required", or "nullable" where null has a meaning of its own (the field then receives it)
//	default   filled in when the argument is absent; on a pointer field it is only published
//	min, max  bounds on a number, on a string's characters, or on a list's items
//	enum      the allowed strings, separated by commas
//	pattern   a regular expression, with "like" giving an example for the error
//	doc       the description
package schema

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Schema is the part of JSON Schema that ChatGPT is known to accept.
type Schema struct {
	Type        string          `json:"type,omitempty"`
	AnyOf       []*Schema       `json:"anyOf,omitempty"`
	Description string          `json:"description,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Pattern     string          `json:"pattern,omitempty"`
	Minimum     *int64          `json:"minimum,omitempty"`
	Maximum     *int64          `json:"maximum,omitempty"`
	MinLength   *int64          `json:"minLength,omitempty"`
	MaxLength   *int64          `json:"maxLength,omitempty"`
	MinItems    *int64          `json:"minItems,omitempty"`
	MaxItems    *int64          `json:"maxItems,omitempty"`
	Items       *Schema         `json:"items,omitempty"`
	Properties  properties      `json:"properties,omitzero"`
	Required    []string        `json:"required,omitempty"`

	pattern *regexp.Regexp
	like    string
}

type property struct {
	name   string
	index  []int
	schema *Schema
}

// properties keeps the struct's order, which is the order in which the model reads them.
type properties []property

func (ps properties) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	for i, p := range ps {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(strconv.Quote(p.name) + ":")
		if err := json.NewEncoder(out).Encode(p.schema); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// Arguments returns the schema of a tool's arguments.
func Arguments[T any]() *Schema { return of(reflect.TypeFor[T](), "", false) }

// Result returns the schema of a tool's result. A pointer that is not omitted may be null.
func Result[T any]() *Schema { return of(reflect.TypeFor[T](), "", true) }

func of(t reflect.Type, tag reflect.StructTag, result bool) *Schema {
	low, high := bound(tag, "min"), bound(tag, "max")
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return of(t.Elem(), tag, result)
	case kind == reflect.Bool:
		return &Schema{Type: "boolean"}
	case kind == reflect.Int || kind == reflect.Int64:
		return &Schema{Type: "integer", Minimum: low, Maximum: high}
	case kind == reflect.Float64:
		return &Schema{Type: "number"}
	case kind == reflect.Slice:
		return &Schema{Type: "array", Items: of(t.Elem(), "", result), MinItems: low, MaxItems: high}
	case kind == reflect.String || t == reflect.TypeFor[time.Time]():
		s := &Schema{Type: "string", MinLength: low, MaxLength: high, Pattern: tag.Get("pattern"), like: tag.Get("like")}
		if enum := tag.Get("enum"); enum != "" {
			s.Enum = strings.Split(enum, ",")
		}
		if s.Pattern != "" {
			s.pattern = regexp.MustCompile(s.Pattern)
		}
		return s
	default:
		return ofStruct(t, result)
	}
}

func ofStruct(t reflect.Type, result bool) *Schema {
	object := &Schema{Type: "object", Properties: properties{}}
	for _, field := range reflect.VisibleFields(t) {
		name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		s := of(field.Type, field.Tag, result)
		alwaysSent := result && omitted == ""
		if field.Tag.Get("arg") == "nullable" || (alwaysSent && field.Type.Kind() == reflect.Pointer) {
			s = &Schema{AnyOf: []*Schema{s, {Type: "null"}}}
		}
		s.Description = field.Tag.Get("doc")
		if value, ok := field.Tag.Lookup("default"); ok {
			if s.Type == "string" {
				value = strconv.Quote(value)
			}
			s.Default = json.RawMessage(value)
		}
		if alwaysSent || field.Tag.Get("arg") == "required" {
			object.Required = append(object.Required, name)
		}
		object.Properties = append(object.Properties, property{name: name, index: field.Index, schema: s})
	}
	return object
}

func bound(tag reflect.StructTag, key string) *int64 {
	n, err := strconv.ParseInt(tag.Get(key), 10, 64)
	if err != nil {
		return nil
	}
	return &n
}

package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxInteger is the largest whole number that JSON is sure to carry.
const maxInteger = 1 << 53

// Decode checks arguments against s and stores them in the struct that pointer leads to. It returns the names that s
// does not have. Null stands for an absent argument, unless that is nullable. No error quotes a value.
func (s *Schema) Decode(arguments json.RawMessage, pointer any) (unknown []string, err error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("null")
	}
	err = s.decodeObject(arguments, reflect.ValueOf(pointer).Elem(), "", &unknown)
	return unknown, err
}

func (s *Schema) decodeObject(raw json.RawMessage, into reflect.Value, prefix string, unknown *[]string) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		if prefix == "" {
			return errors.New("the arguments must be a JSON object")
		}
		return fmt.Errorf("%s must be an object", strings.TrimSuffix(prefix, "."))
	}
	for _, p := range s.Properties {
		value, field, rule := given[p.name], into.FieldByIndex(p.index), p.schema
		delete(given, p.name)
		if string(value) == "null" && rule.AnyOf != nil {
			if err := json.Unmarshal(value, field.Addr().Interface()); err != nil {
				return fmt.Errorf("%s%s: %w", prefix, p.name, err)
			}
			continue
		}
		if value == nil || string(value) == "null" {
			if slices.Contains(s.Required, p.name) {
				return fmt.Errorf("%s%s is required: %s", prefix, p.name, rule.accepts())
			}
			if value = rule.Default; value == nil || field.Kind() == reflect.Pointer {
				continue
			}
		}
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		if err := rule.decode(value, field, prefix+p.name, unknown); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		*unknown = append(*unknown, prefix+name)
	}
	return nil
}

func (s *Schema) decode(raw json.RawMessage, into reflect.Value, name string, unknown *[]string) error {
	rule, valid, got := s, false, ""
	if s.AnyOf != nil {
		rule = s.AnyOf[0]
	}
	switch rule.Type {
	case "object":
		return rule.decodeObject(raw, into, name+".", unknown)
	case "boolean":
		valid = string(raw) == "true" || string(raw) == "false"
		into.SetBool(string(raw) == "true")
	case "integer":
		n, err := strconv.ParseFloat(string(raw), 64)
		valid = err == nil && n == math.Trunc(n) && math.Abs(n) <= maxInteger && within(int64(n), rule.Minimum, rule.Maximum)
		into.SetInt(int64(n))
	case "string":
		var text string
		valid = json.Unmarshal(raw, &text) == nil &&
			(rule.Enum == nil || slices.Contains(rule.Enum, text)) && (rule.pattern == nil || rule.pattern.MatchString(text))
		if length := utf8.RuneCountInString(text); valid && !within(int64(length), rule.MinLength, rule.MaxLength) {
			valid, got = false, fmt.Sprintf(", and it has %d", length)
		}
		into.SetString(text)
	case "array":
		var items []json.RawMessage
		if valid = json.Unmarshal(raw, &items) == nil && within(int64(len(items)), rule.MinItems, rule.MaxItems); !valid {
			break
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := rule.Items.decode(item, into.Index(i), fmt.Sprintf("%s[%d]", name, i), unknown); err != nil {
				return err
			}
		}
	}
	if !valid {
		return fmt.Errorf("%s must be %s%s", name, s.accepts(), got)
	}
	return nil
}

func within(n int64, low, high *int64) bool {
	return (low == nil || n >= *low) && (high == nil || n <= *high)
}

// accepts says in words what s allows.
func (s *Schema) accepts() string {
	switch {
	case s.AnyOf != nil:
		return s.AnyOf[0].accepts() + ", or null"
	case s.Enum != nil:
		return "one of " + strings.Join(s.Enum, ", ")
	case s.Pattern != "":
		return s.like
	case s.Type == "boolean":
		return "true or false"
	case s.Type == "integer":
		return "a whole number" + span(s.Minimum, s.Maximum, "")
	case s.Type == "array":
		return "a list" + span(s.MinItems, s.MaxItems, " items")
	}
	return "a string" + span(s.MinLength, s.MaxLength, " characters")
}

func span(low, high *int64, unit string) string {
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf(" of %d to %d%s", *low, *high, unit)
	case low != nil:
		return fmt.Sprintf(" of at least %d%s", *low, unit)
	case high != nil:
		return fmt.Sprintf(" of at most %d%s", *high, unit)
	}
	return ""
}

package guest

import (
	"encoding"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// unframe finds the lines between the markers, and reports whether all that the program sent has arrived.
func unframe(stdout, marker string) (body string, whole bool) {
	_, rest, begun := strings.Cut(stdout, marker+" begin\n")
	body, rest, ended := strings.Cut(rest, marker+" end ")
	count, _, counted := strings.Cut(rest, "\n")
	return body, begun && ended && counted && count == strconv.Itoa(len(body)-strings.Count(body, "\n"))
}

// decodeAnswer stores lines of "KIND name=value…" in the struct that pointer leads to.
// A refusal ends an answer early, so no line is required beside it.
func decodeAnswer(body string, pointer any) (*Refusal, error) {
	var refusal *Refusal
	answer := reflect.ValueOf(pointer).Elem()
	kinds, missing := map[string]reflect.Value{"refused": reflect.ValueOf(&refusal).Elem()}, map[string]bool{}
	for _, field := range reflect.VisibleFields(answer.Type()) {
		if kind := field.Tag.Get("sh"); kind != "" {
			kinds[kind], missing[kind] = answer.FieldByIndex(field.Index), field.Type.Kind() == reflect.Struct
		}
	}
	for line := range strings.Lines(body) {
		kind, values, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		into, known := kinds[kind]
		if !known {
			return nil, errors.New("a line is of an unknown kind")
		}
		missing[kind] = false
		if err := decodeLine(values, into); err != nil {
			return nil, fmt.Errorf("in its %s line, %w", kind, err)
		}
	}
	for kind, isMissing := range missing {
		if isMissing && refusal == nil {
			return nil, fmt.Errorf("its %s line is missing", kind)
		}
	}
	return refusal, nil
}

func decodeLine(text string, into reflect.Value) error {
	switch into.Kind() {
	case reflect.Bool:
		into.SetBool(true)
		return nil
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	case reflect.Slice:
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		into = into.Index(into.Len() - 1)
	}
	values := map[string]string{}
	for pair := range strings.SplitSeq(text, " ") {
		if name, value, labelled := strings.Cut(pair, "="); labelled {
			values[name] = value
		} else if pair != "" {
			return errors.New("a value has no label")
		}
	}
	for _, field := range reflect.VisibleFields(into.Type()) {
		name, target := field.Tag.Get("sh"), into.FieldByIndex(field.Index)
		value, given := values[name]
		switch optional := target.Kind() == reflect.Pointer; {
		case name == "" || (optional && value == ""):
			continue
		case !given:
			return fmt.Errorf("%s is missing", name)
		case optional:
			target.Set(reflect.New(target.Type().Elem()))
			target = target.Elem()
		}
		if !decodeValue(value, target) {
			return fmt.Errorf("%s is malformed", name)
		}
	}
	return nil
}

// decodeValue reads a word, a number that is not negative, 1 or 0, bytes, or seconds since 1970.
func decodeValue(text string, into reflect.Value) (ok bool) {
	var err error
	switch target := into.Addr().Interface().(type) {
	case *time.Time:
		const year3000 = 32503680000
		seconds, err := strconv.ParseFloat(text, 64)
		*target = time.UnixMilli(int64(seconds * 1000)).UTC()
		return err == nil && seconds > 0 && seconds < year3000
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(text))
	case *[]byte:
		*target, err = decodeBytes(text)
	case *bool:
		*target, err = strconv.ParseBool(text)
	default:
		if into.Kind() == reflect.String {
			into.SetString(text)
			return text != ""
		}
		var n uint64
		n, err = strconv.ParseUint(text, 10, 62)
		into.SetInt(int64(n))
	}
	return err == nil
}

// decodeBytes reads base64, or the octal escapes in which printf %q spells bytes above 127 without starting a program.
func decodeBytes(text string) ([]byte, error) {
	escapes, quoted := strings.CutPrefix(text, "$'")
	if escapes, closed := strings.CutSuffix(escapes, "'"); quoted && closed {
		unquoted, err := strconv.Unquote(`"` + escapes + `"`)
		return []byte(unquoted), err
	}
	return base64.StdEncoding.DecodeString(text)
}

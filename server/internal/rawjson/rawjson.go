// Package rawjson takes JSON apart without copying it, so that a message costs its own size whatever its shape.
// It accepts what encoding/json accepts. Every value that it hands out is a part of its input.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Members visits an object's members in order, and reports whether raw is one valid object.
func Members(raw json.RawMessage, visit func(name string, value json.RawMessage)) bool {
	var name string
	named := false
	return values(raw, '{', func(value json.RawMessage) {
		if named = !named; named {
			name, _ = String(value)
		} else {
			visit(name, value)
		}
	})
}

// Items visits an array's items in order, and reports whether raw is one valid array.
func Items(raw json.RawMessage, visit func(item json.RawMessage)) bool {
	return values(raw, '[', visit)
}

func values(raw json.RawMessage, opening jsontext.Kind, visit func(json.RawMessage)) bool {
	// The decoder reads a bytes.Buffer in place.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != opening {
		return false
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		value, err := decoder.ReadValue()
		if err != nil {
			return false
		}
		end := int(decoder.InputOffset())
		visit(raw[end-len(value) : end : end])
	}
	if _, err := decoder.ReadToken(); err != nil {
		return false
	}
	_, err := decoder.ReadToken()
	return errors.Is(err, io.EOF)
}

// String returns the text of a valid value, and whether that is a string.
func String(value json.RawMessage) (string, bool) {
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	// Its only error here is for bytes that are not UTF-8, which it has replaced.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return string(text), true
}

// AppendString appends text as a JSON string.
func AppendString(to []byte, text string) []byte {
	to, _ = jsontext.AppendQuote(to, text) // as in String
	return to
}

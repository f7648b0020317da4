package server

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

const (
	maxErrorChars  = 990
	maxQuotedChars = 200
)

// effectError adds to an error what it means for the user's work. Any other error from a tool changed nothing,
// unless the API leaves that open.
type effectError struct {
	cause  error
	effect string
}

func (e *effectError) Error() string { return e.cause.Error() }
func (e *effectError) Unwrap() error { return e.cause }

// stated is an error whose own words say what took effect.
func stated(format string, args ...any) error {
	return &effectError{cause: fmt.Errorf(format, args...)}
}

// withEffect says what took effect before err, and what to do about it.
func withEffect(err error, format string, args ...any) error {
	return &effectError{cause: err, effect: fmt.Sprintf(format, args...)}
}

// ifUncertain is withEffect for a failure that may have taken effect. It leaves any other err as it is.
func ifUncertain(err error, format string, args ...any) error {
	if !guest.Uncertain(err) {
		return err
	}
	return withEffect(err, format, args...)
}

// rewordedError is an API error that a tool understands better than its code alone would tell.
type rewordedError struct {
	error
	cause, next string
}

func (e *rewordedError) Unwrap() error { return e.error }

func reworded(err error, cause, next string) error {
	return &rewordedError{error: err, cause: cause, next: next}
}

// explain words an error for the model: what failed, whether it took effect, what to do next, and the API's references.
func (s *Server) explain(tool spec, boxID string, err error) string {
	cause, next := s.diagnose(boxID, err)
	var effect string
	if known, ok := errors.AsType[*effectError](err); ok {
		effect = known.effect
	} else if tool.effect != reads && guest.Uncertain(err) {
		effect = "It may have taken effect: check before you repeat it."
	} else if tool.effect != reads {
		effect = "Nothing was changed."
	}

	var reference string
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok && apiErr.Status != 0 {
		reference = " [API " + strings.Join(strings.Fields(fmt.Sprint(apiErr.Status, " ", s.identifier(apiErr.Code), " ", s.identifier(apiErr.RequestID))), " ") + "]"
	}
	// Trying again is no advice for a write whose outcome is open; its effect says what to do.
	if next == tryAgain && tool.effect != reads && guest.Uncertain(err) {
		next = ""
	}
	ending := strings.TrimRight(" "+strings.TrimSpace(effect+" "+next), " ") + reference
	head := tool.name + " failed: " + cause
	if masked := s.redactor.String(head); masked != head {
		head, ending = masked, " A secret was redacted here."+ending
	}
	if !strings.HasSuffix(head, "\n") {
		head = strings.TrimSuffix(head, ".") + "."
	}
	return output.Clip(output.Clip(head, max(maxErrorChars-len(ending), maxQuotedChars))+s.redactor.String(ending), maxErrorChars)
}

const tryAgain = "Call again in a moment."

func (s *Server) diagnose(boxID string, err error) (cause, next string) {
	if known, ok := errors.AsType[*rewordedError](err); ok {
		return known.cause, known.next
	}
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		return s.diagnoseAPI(cmp.Or(boxID, "the box"), apiErr)
	}
	if broken, ok := errors.AsType[*guest.BrokenError](err); ok {
		cause = broken.Error()
		if broken.Stderr != "" {
			cause += " (" + s.quote(broken.Stderr) + ")"
		}
		return cause, "If this goes on, check that ~/.profile and ~/.bash_profile neither exit nor exec; box_write_file can replace them."
	}
	switch {
	case errors.Is(err, boxclient.ErrNoAPIKey):
		return "the server has no API key", "Ask the user to set BOX_API_KEY in the server's environment or its --env-file, and to restart it. Never ask for the key itself."
	case errors.Is(err, boxclient.ErrBoatOnly):
		return err.Error(), "The user can switch to the Boat API by unsetting BOX_API_BASE_URL and BOX_API_DIALECT."
	case guest.Refused(err, "cannot_record"):
		return "the box could not write under ~/.chatgpt-box-mcp, most likely because its disk is full", "Free some space with a short box_execute_command, then call again."
	case guest.Refused(err, "busy"):
		return "another call held a lock in the box for too long", tryAgain
	}
	return err.Error(), ""
}

// quote makes someone else's words safe to pass on: short, on one line, and with no secret or link.
func (s *Server) quote(text string) string {
	text = s.redactor.String(text)
	if strings.Contains(text, "://") {
		text = regexp.MustCompile(`\w+://[^\s"']+`).ReplaceAllString(text, "(link removed)")
	}
	return output.Clip(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "), maxQuotedChars)
}

// identifier passes on a code or request id only if it looks like one.
func (s *Server) identifier(text string) string {
	odd := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if len(text) > 64 || strings.ContainsFunc(text, odd) || s.redactor.String(text) != text {
		return ""
	}
	// A code has lost its prefix, which may be how the key starts too.
	if key := strings.ToLower(s.config.Box.APIKey); len(text) > 12 && strings.Contains(key, text) {
		return ""
	}
	return text
}

// apiCode returns the API's code for err, if it has one.
func apiCode(err error) string {
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		return apiErr.Code
	}
	return ""
}

// apiStatus returns the HTTP status with which the API refused, or 0.
func apiStatus(err error) int {
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		return apiErr.Status
	}
	return 0
}

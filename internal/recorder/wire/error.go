package wire

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// An Error is one that a provider reported, or that the recorder reports in a provider's form.
type Error struct {
	// Status is the HTTP status. For an error inside a successful response it is
	// the one that the error stands for, or zero if that cannot be told.
	Status int
	// Code is a word for programs, such as context_length_exceeded.
	Code string
	// Type, if set, stands in place of the API's own name for the status.
	Type    string
	Message string
	// RetryAfter is the wait that the body asks for, if it does.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "the provider reported an error: " + e.Message }

type errorWords struct{ throttled, unpaid, unauthorised, invalid, moderated, tooLong, lostThread *regexp.Regexp }

var words = sync.OnceValue(func() errorWords {
	return errorWords{
		throttled:    regexp.MustCompile(`(?i)rate_?limit|too_?many_?requests|resource_exhausted|throttling`),
		unpaid:       regexp.MustCompile(`(?i)insufficient_quota|billing_(error|not_active)|credit balance is too low|API usage limits|billing hard limit|exceeds the service quota|location is not supported for the API|free tier is not available`),
		unauthorised: regexp.MustCompile(`(?i)invalid_api_key|authentication_error|unauthenticated|API key (not valid|expired)|pass a valid API key`),
		invalid:      regexp.MustCompile(`(?i)invalid_(request|argument|prompt)|bad_?request|validation_?(exception|error)|context_length|exceed_context|content_(filter|policy)`),
		moderated:    regexp.MustCompile(`(?i)moderation|flagged|content[ _](policy|filter)|usage (polic|guideline)|safety[ _]check`),
		lostThread:   regexp.MustCompile(`^thread_(not_found|already_continued|continue_in_flight)$`),
		tooLong:      regexp.MustCompile(`(?i)context[ _](length|window|size)|(prompt|input) is too long|exceeds the maximum number of tokens`),
	}
})

func firstOf(body []byte, kind gjson.Type, paths ...string) gjson.Result {
	for _, path := range paths {
		for _, prefix := range [...]string{"error.", "0.error.", "response.error.", ""} {
			if value := gjson.GetBytes(body, prefix+path); value.Type == kind {
				return value
			}
		}
	}
	return gjson.Result{}
}

// ReadError reads an error in the form of any API. The status is zero for one inside a successful response.
func ReadError(status int, body []byte) *Error {
	e := &Error{Status: status, Message: fmt.Sprintf("%.200s", strings.TrimSpace(string(body)))}
	if !json.Valid(body) {
		return e
	}
	if message := firstOf(body, gjson.String, "message", "error", "detail", "Message"); message.Exists() {
		e.Message = fmt.Sprintf("%.500s", message.Str)
	}
	e.Code = firstOf(body, gjson.String, "details.error_code", "code", "status", "type").Str
	if words().tooLong.MatchString(e.Message) {
		e.Code = "context_length_exceeded"
	}
	e.RetryAfter, _ = time.ParseDuration(firstOf(body, gjson.String, "details.#(retryDelay).retryDelay").Str)
	if status == 0 {
		e.Status = meaning(int(firstOf(body, gjson.Number, "code", "status_code", "status").Int()), e.Code+" "+firstOf(body, gjson.String, "type").Str)
	}
	return e
}

func meaning(stated int, names string) int {
	switch {
	case stated >= http.StatusBadRequest && stated < 600:
		return stated
	case words().unpaid.MatchString(names):
		return http.StatusPaymentRequired
	case words().unauthorised.MatchString(names):
		return http.StatusUnauthorized
	case words().throttled.MatchString(names):
		return http.StatusTooManyRequests
	case words().invalid.MatchString(names):
		return http.StatusBadRequest
	}
	return 0
}

// BlamesAccount is true of a spent balance or a bad key, whatever status it came with.
func (e *Error) BlamesAccount() bool {
	said := e.Code + " " + e.Message
	return e.Status == http.StatusPaymentRequired || words().unpaid.MatchString(said) || words().unauthorised.MatchString(said)
}

// Rejects reports whether the provider refused this request as such, so that asking again would change nothing.
func (e *Error) Rejects() bool {
	switch e.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return !e.BlamesAccount()
	case http.StatusNotFound, http.StatusConflict:
		// Another fork or run has had the thread. The client mends that, by sending its whole conversation.
		return words().lostThread.MatchString(e.Code)
	case http.StatusForbidden:
		return words().moderated.MatchString(e.Code + " " + e.Message)
	}
	return false
}

// Package untrusted checks JSON from strangers before anything else reads it.
package untrusted

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// MaxDepth bounds nesting, which some readers take time quadratic in.
const MaxDepth = 100

// Check refuses what is not one JSON value, a key that is given twice (readers
// disagree on which counts), deep nesting, and a list or map of more than maxItems.
func Check(data []byte, maxItems int) error {
	if !json.Valid(data) {
		var syntax *json.SyntaxError
		if errors.As(json.Unmarshal(data, new(struct{})), &syntax) {
			return fmt.Errorf("it is not JSON: %w at byte %d", syntax, syntax.Offset)
		}
		return errors.New("it is not JSON")
	}
	c := checker{decoder: json.NewDecoder(bytes.NewReader(data)), maxItems: maxItems}
	c.decoder.UseNumber()
	return c.value()
}

type checker struct {
	decoder  *json.Decoder
	maxItems int
	path     []string
}

func (c *checker) fault(format string, args ...any) error {
	if len(c.path) == 0 {
		return fmt.Errorf("it "+format, args...)
	}
	return fmt.Errorf("%.120s %s", strings.Join(c.path, "."), fmt.Sprintf(format, args...))
}

func (c *checker) value() error {
	token, err := c.decoder.Token()
	opening, nests := token.(json.Delim)
	if !nests {
		return err
	}
	if len(c.path) >= MaxDepth {
		return c.fault("is nested more than %d deep", MaxDepth)
	}
	seen := map[string]bool{}
	for count := 0; c.decoder.More(); count++ {
		if count == c.maxItems {
			return c.fault("has more than %d rows", c.maxItems)
		}
		key := "#"
		if opening == '{' {
			token, _ := c.decoder.Token()
			if key, _ = token.(string); seen[key] {
				return c.fault("has the key %.80q twice", key)
			}
			seen[key] = true
		}
		c.path = append(c.path, key)
		if err := c.value(); err != nil {
			return err
		}
		c.path = c.path[:len(c.path)-1]
	}
	_, err = c.decoder.Token()
	return err
}

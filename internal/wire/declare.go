package wire

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/integrity/event"
)

// Declaration is the plain form of the message Sentinel.
type Declaration struct {
	Name     string         `json:"name"`
	Doc      string         `json:"doc,omitempty"`
	On       []event.Kind   `json:"on,omitempty"`
	Actions  []event.Action `json:"actions,omitempty"`
	Settings []string       `json:"settings,omitempty"`
	Timeout  time.Duration  `json:"timeout_ns,omitempty"`
}

// Kinds returns the kinds of event that the sentinel wants.
func (d Declaration) Kinds() []event.Kind {
	if len(d.On) == 0 {
		return []event.Kind{event.Stop, event.SubagentStop, event.BeforeMerge, event.Scan}
	}
	return d.On
}

// Wants reports whether the sentinel asked for e.
func (d Declaration) Wants(e event.Event) bool {
	return slices.Contains(d.Kinds(), e.Kind) &&
		(e.Step == nil || len(d.Actions) == 0 || slices.Contains(d.Actions, e.Step.Action))
}

// Keys returns the JSON keys of a struct, or of a pointer to one.
func Keys(settings any) []string {
	t := reflect.TypeOf(settings)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case !field.IsExported() || name == "-" || field.Anonymous && name == "":
		case name == "":
			keys = append(keys, strings.ToLower(field.Name))
		default:
			keys = append(keys, name)
		}
	}
	return keys
}

// Check finds the first mistake in what a plugin declares.
func Check(declared []Declaration) error {
	for i, d := range declared {
		if err := CheckName(d.Name); err != nil {
			return err
		}
		if d.Timeout < 0 {
			return fmt.Errorf("the timeout of %q is negative", d.Name)
		}
		if slices.ContainsFunc(declared[:i], func(earlier Declaration) bool { return earlier.Name == d.Name }) {
			return fmt.Errorf("two sentinels are named %q", d.Name)
		}
	}
	return nil
}

// Package lists keeps null out of the JSON that the runner and its dashboard write.
package lists

import (
	"reflect"
	"strings"
)

// NeverNil returns a copy of v whose nil slices are empty, so that JSON shows [] and never null.
func NeverNil(v any) any {
	if v == nil {
		return nil
	}
	return fill(reflect.ValueOf(v)).Interface()
}

func fill(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	switch kind := v.Kind(); {
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(fill(v.Index(i)))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			// A list that is left out when it is zero stays so.
			if f := out.Field(i); f.CanSet() && (!f.IsZero() || !strings.Contains(v.Type().Field(i).Tag.Get("json"), "omitzero")) {
				f.Set(fill(f))
			}
		}
	case kind == reflect.Map && !v.IsNil():
		out.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			out.SetMapIndex(key, fill(value))
		}
	case kind == reflect.Pointer && !v.IsNil():
		out.Set(fill(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		out.Set(fill(v.Elem()))
	}
	return out
}

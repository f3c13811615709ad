package wire

import (
	"iter"
	"reflect"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	pr "google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Encode copies a plain value into m, and returns m. A struct's fields go to the
// fields that their JSON tags name; any other value goes to m's first field.
// Bytes that are not UTF-8, which protobuf refuses in a string, become U+FFFD.
func Encode[M proto.Message](value any, m M) M {
	encode(reflect.ValueOf(value), m.ProtoReflect())
	return m
}

// Decode is the reverse of [Encode].
func Decode[T any](m proto.Message) T {
	var value T
	decode(m.ProtoReflect(), reflect.ValueOf(&value).Elem())
	return value
}

// pairs matches the fields of a message with the parts of a plain value.
func pairs(m pr.Message, v reflect.Value) iter.Seq2[pr.FieldDescriptor, reflect.Value] {
	return func(yield func(pr.FieldDescriptor, reflect.Value) bool) {
		fields := m.Descriptor().Fields()
		if v.Kind() != reflect.Struct {
			yield(fields.Get(0), v)
			return
		}
		for i, name := range names(v.Type()) {
			if field := fields.ByName(name); field != nil && !yield(field, v.Field(i)) {
				return
			}
		}
	}
}

// named caches the result of [names], since reading tags is slow.
var named sync.Map

// names returns the JSON names of a struct's fields.
func names(t reflect.Type) []pr.Name {
	if kept, ok := named.Load(t); ok {
		return kept.([]pr.Name)
	}
	var all []pr.Name
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		all = append(all, pr.Name(name))
	}
	named.Store(t, all)
	return all
}

func encode(v reflect.Value, m pr.Message) {
	if stamp, ok := m.Interface().(*timestamppb.Timestamp); ok {
		proto.Merge(stamp, timestamppb.New(v.Interface().(time.Time)))
		return
	}
	for field, v := range pairs(m, reflect.Indirect(v)) {
		switch {
		case v.IsZero():
		case field.IsList():
			list := m.Mutable(field).List()
			for i := range v.Len() {
				list.Append(encodeValue(v.Index(i), list.NewElement()))
			}
		case field.IsMap():
			entries := m.Mutable(field).Map()
			for key, value := range v.Seq2() {
				entries.Set(encodeValue(key, pr.Value{}).MapKey(), encodeValue(value, entries.NewValue()))
			}
		default:
			m.Set(field, encodeValue(v, m.NewField(field)))
		}
	}
}

// encodeValue converts one value. If it is a message, it fills in blank.
func encodeValue(v reflect.Value, blank pr.Value) pr.Value {
	switch v.Kind() {
	case reflect.String:
		return pr.ValueOfString(strings.ToValidUTF8(v.String(), "\ufffd"))
	case reflect.Bool:
		return pr.ValueOfBool(v.Bool())
	case reflect.Int, reflect.Int64:
		return pr.ValueOfInt64(v.Int())
	case reflect.Float64:
		return pr.ValueOfFloat64(v.Float())
	case reflect.Slice:
		return pr.ValueOfBytes(v.Bytes())
	}
	encode(v, blank.Message())
	return blank
}

func decode(m pr.Message, v reflect.Value) {
	if stamp, ok := m.Interface().(*timestamppb.Timestamp); ok {
		v.Set(reflect.ValueOf(stamp.AsTime()))
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	for field, v := range pairs(m, v) {
		switch {
		case !m.Has(field):
		case field.IsList():
			list := m.Get(field).List()
			v.Set(reflect.MakeSlice(v.Type(), list.Len(), list.Len()))
			for i := range list.Len() {
				decodeValue(list.Get(i), v.Index(i))
			}
		case field.IsMap():
			v.Set(reflect.MakeMap(v.Type()))
			for key, value := range m.Get(field).Map().Range {
				k, e := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
				decodeValue(key.Value(), k)
				decodeValue(value, e)
				v.SetMapIndex(k, e)
			}
		default:
			decodeValue(m.Get(field), v)
		}
	}
}

func decodeValue(value pr.Value, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(value.String())
	case reflect.Bool:
		v.SetBool(value.Bool())
	case reflect.Int, reflect.Int64:
		v.SetInt(value.Int())
	case reflect.Float64:
		v.SetFloat(value.Float())
	case reflect.Slice:
		v.SetBytes(value.Bytes())
	default:
		decode(value.Message(), v)
	}
}

// Part returns the message in the field of a Query or an Answer that is named for a service.
func Part(m proto.Message, service string) proto.Message {
	r := m.ProtoReflect()
	return r.Mutable(r.Descriptor().Fields().ByName(pr.Name(service))).Message().Interface()
}

// Service returns the name of the field of a Query or an Answer that is set, if one is.
func Service(m proto.Message) string {
	r := m.ProtoReflect()
	if field := r.WhichOneof(r.Descriptor().Oneofs().Get(0)); field != nil {
		return string(field.Name())
	}
	return ""
}

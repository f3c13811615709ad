package wire

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/picket/picket/integrity/event"
	pb "github.com/picket/picket/proto/picket/sentinel/v1"
)

// fill gives every part of v a value that is not zero.
func fill(v reflect.Value) reflect.Value {
	part := func(t reflect.Type) reflect.Value { return fill(reflect.New(t).Elem()) }
	switch v.Kind() {
	case reflect.String:
		v.SetString("é")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(part(v.Type().Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, part(v.Type().Elem()), part(v.Type().Elem())))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(part(v.Type().Key()), part(v.Type().Elem()))
	case reflect.Struct:
		if at, ok := v.Addr().Interface().(*time.Time); ok {
			*at = time.Unix(7, 7).UTC()
			break
		}
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
	return v
}

func survives(t *testing.T, of reflect.Type, m proto.Message) {
	t.Helper()
	for _, want := range []any{reflect.Zero(of).Interface(), fill(reflect.New(of).Elem()).Interface()} {
		data, err := proto.Marshal(Encode(want, m))
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(data, m))
		got := reflect.New(of).Elem()
		decode(m.ProtoReflect(), got)
		require.Equal(t, want, got.Interface(), "does sentinel.proto have every field of %s?", of)
	}
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	survives(t, reflect.TypeFor[event.Event](), &pb.Event{})
	survives(t, reflect.TypeFor[event.Finding](), &pb.Finding{})
	survives(t, reflect.TypeFor[event.StepQuery](), &pb.StepQuery{})
	survives(t, reflect.TypeFor[Declaration](), &pb.Sentinel{})
	for service := range reflect.TypeFor[event.Services]().Fields() {
		if service.Type.NumOut() == 2 {
			survives(t, service.Type.Out(0), Part(&pb.Answer{}, snakeCase(service.Name)))
		}
	}
}

func snakeCase(name string) string {
	var s []byte
	for i, c := range []byte(name) {
		if c < 'a' && i > 0 {
			s = append(s, '_')
		}
		s = append(s, c|0x20)
	}
	return string(s)
}

func TestBytesThatAreNotTextDoNotStopAMessage(t *testing.T) {
	m := Encode(event.Event{Message: "a\xffb"}, &pb.Event{})
	_, err := proto.Marshal(m)
	require.NoError(t, err)
	require.Equal(t, "a\ufffdb", m.GetMessage())
}

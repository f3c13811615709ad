package sentinels

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHandshakes(t *testing.T) {
	for line, ok := range map[string]bool{
		"1|1|unix|/tmp/s|grpc": true, "1|1|unix|/tmp/s|grpc|\r": true, "1|1|tcp|127.0.0.1:1234|grpc": true,
		"1|1|tcp|192.0.2.1:80|grpc": false, "1|1|unix|s|grpc": false, "1|1|unix|/tmp/s|netrpc": false, "1|x|unix|/tmp/s|grpc": false, "": false,
	} {
		_, fault := checkHandshake(line, "/tmp")
		require.Equal(t, ok, fault == nil, line)
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add("1|1|unix|/tmp/s|grpc|cert")
	f.Fuzz(func(t *testing.T, line string) {
		if checked, fault := checkHandshake(line, "/tmp"); fault == nil {
			require.Equal(t, 4, strings.Count(checked, "|"))
		}
	})
}

package source_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki/source"
)

// pdf returns a file whose objects are numbered from 2, the first being its tree of pages.
func pdf(objects ...string) string {
	file, table := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+2)
	for i, object := range append([]string{"<< /Type /Catalog /Pages 2 0 R >>"}, objects...) {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", file, table, len(objects)+2, len(file))
}

func TestLimits(t *testing.T) {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(bytes.Repeat([]byte(" "), 16<<20+1))
	require.NoError(t, w.Close())
	tree := func(kids string) string { return "<< /Type /Pages /Count 1 /Kids [" + kids + "] >>" }
	for i, c := range [][2]string{
		{"the limit is 50 MiB", strings.Repeat("x", source.MaxSize+1)},
		{"over 200000 elements", "<html>" + strings.Repeat("<i></i>", 200_000)},
		{"512", "<html>" + strings.Repeat("<div>", 513)},
		{"over 5000 pages", pdf(tree(strings.Repeat("3 0 R ", 5001)), "<< /Type /Page >>")},
		{"nest more than 64 deep", pdf(tree("2 0 R"))},
		{"nest more than 64 deep", pdf(tree("3 0 R"), "<< /Type /Page /Parent 3 0 R >>")},
		{"unpacks to over 16 MiB", pdf(tree("3 0 R"), "<< /Type /Page /Contents [4 0 R] >>",
			fmt.Sprintf("<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream", packed.Len(), &packed))},
	} {
		_, err := source.Read("", strings.NewReader(c[1]))
		require.ErrorContains(t, err, c[0], i)
	}
}

func TestTheFetchersDefaultLimits(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hops, err := strconv.Atoi(r.URL.Path[1:]); err != nil {
			w.Header().Set("Content-Length", strconv.Itoa(source.MaxSize+1))
		} else if hops > 0 {
			http.Redirect(w, r, strconv.Itoa(hops-1), http.StatusFound)
		}
		_, _ = io.WriteString(w, "Text.")
	}))
	defer server.Close()
	f := &source.Fetcher{AllowPrivate: true}
	_, err := f.Fetch(t.Context(), server.URL+"/5")
	require.NoError(t, err)
	_, err = f.Fetch(t.Context(), server.URL+"/6")
	require.ErrorContains(t, err, "more than 5 redirects")
	_, err = f.Fetch(t.Context(), server.URL+"/large")
	require.ErrorContains(t, err, "over the limit of 52428800 bytes")
}

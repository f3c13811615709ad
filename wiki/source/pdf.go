package source

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

const maxPDFPages = 5000

func readPDF(data []byte) (title, content string, err error) {
	defer func() {
		if r := recover(); r != nil { // The library reports damage by panicking.
			err = fmt.Errorf("the PDF is damaged: %v", r)
		}
	}()
	r, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", "", fmt.Errorf("the PDF cannot be read: %w", err)
	}
	if r.NumPage() > maxPDFPages {
		return "", "", fmt.Errorf("the PDF has over %d pages", maxPDFPages)
	}
	var b strings.Builder
	for n := 1; n <= r.NumPage() && b.Len() < MaxSize; n++ {
		if page := r.Page(n); !page.V.IsNull() {
			layOut(&b, page.Content().Text)
			b.WriteString("\n\n")
		}
	}
	return r.Trailer().Key("Info").Key("Title").Text(), strings.ToValidUTF8(strings.TrimSpace(b.String()), "") + "\n", nil
}

// layOut writes glyphs in the order drawn. A PDF need not hold spaces or line ends, so gaps stand for them.
func layOut(b *strings.Builder, glyphs []pdf.Text) {
	var last *pdf.Text
	for i, g := range glyphs {
		if g.S == "\n" || g.S == "\x00" {
			continue
		}
		if last != nil {
			size := max(math.Abs(g.FontSize), 1)
			switch drop := math.Abs(last.Y - g.Y); {
			case drop > 1.8*size || drop > size/2 && math.Abs(g.FontSize-last.FontSize) > 1:
				b.WriteString("\n\n")
			case drop > size/2:
				b.WriteByte('\n')
			case g.X-last.X-last.W > size/6 && g.S != " " && last.S != " ":
				b.WriteByte(' ')
			}
		}
		b.WriteString(g.S)
		last = &glyphs[i]
	}
}

package source

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"strings"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/picket/picket/internal/text"
)

const maxElements = 200_000

// decode returns data as UTF-8, by the character set of its media type if it names one.
func decode(data []byte, mediaType string) string {
	_, params, _ := mime.ParseMediaType(mediaType)
	if enc, _ := charset.Lookup(params["charset"]); enc != nil && !utf8.Valid(data) {
		if decoded, err := enc.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	return text.Decode(data)
}

func readHTML(data []byte, mediaType string, pageURL *url.URL) (title, markdown string, err error) {
	if !utf8.Valid(data) {
		_, name, _ := charset.DetermineEncoding(data, mediaType)
		mediaType = "text/html; charset=" + name
	}
	if bytes.Count(data, []byte("<")) > 2*maxElements {
		return "", "", fmt.Errorf("the HTML has over %d elements", maxElements)
	}
	root, err := html.Parse(strings.NewReader(decode(data, mediaType)))
	if err != nil {
		return "", "", fmt.Errorf("the HTML cannot be read: %w", err)
	}
	heading := strip(root)
	parser := readability.NewParser()
	// Readability finds nothing in a very short page, all of which is then the content.
	if article, err := parser.ParseDocument(root, pageURL); err == nil {
		title, root = article.Title(), cmp.Or(article.Node, root)
	}
	if heading != "" && (title == "" || strings.Contains(title, heading)) {
		title = heading // Without the site's name.
	}
	conv := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
	out, err := conv.ConvertNode(root)
	return title, string(out) + "\n", err
}

// strip removes what HTML itself marks as not content, which Readability keeps in a
// short page. It returns the first main heading.
func strip(root *html.Node) (heading string) {
	var furniture []*html.Node
	for n := range root.Descendants() {
		if n.Type != html.ElementNode {
			continue
		}
		if n.Data == "nav" || n.Data == "footer" || n.Data == "template" {
			furniture = append(furniture, n)
		} else if n.Data == "h1" && heading == "" {
			for child := range n.Descendants() {
				if child.Type == html.TextNode {
					heading += child.Data
				}
			}
		}
	}
	for _, n := range furniture {
		n.Parent.RemoveChild(n)
	}
	return strings.Join(strings.Fields(heading), " ")
}

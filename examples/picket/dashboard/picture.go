package dashboard

import (
	"fmt"
	"strings"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/wiki"
)

// A picture is boxes in columns, with arrows from left to right. The template draws it as SVG.
type picture struct {
	Width, Height int
	Boxes         []box
	Arrows        []string // SVG paths

	rows map[int]int // how many boxes each column has
}

type box struct {
	X, Y                     int
	Title, Note, State, Link string
}

const boxWidth, boxHeight, columnWidth, rowHeight = 190, 46, 250, 60

func (p *picture) add(column int, b box) box {
	if p.rows == nil {
		p.rows = map[int]int{}
	}
	b.X, b.Y = 2+column*columnWidth, 2+p.rows[column]*rowHeight
	p.rows[column]++
	p.Width, p.Height = max(p.Width, b.X+boxWidth+2), max(p.Height, b.Y+boxHeight+2)
	p.Boxes = append(p.Boxes, b)
	return b
}

func (p *picture) join(from, to box) {
	x1, y1, x2, y2 := from.X+boxWidth, from.Y+boxHeight/2, to.X-2, to.Y+boxHeight/2
	p.Arrows = append(p.Arrows, fmt.Sprintf("M%d %d C%d %d %d %d %d %d", x1, y1, x1+30, y1, x2-30, y2, x2, y2))
}

// taskPicture puts each task one column to the right of the last that it comes after.
func taskPicture(tasks []dispatch.Task) (p picture) {
	byID, placed := map[string]dispatch.Task{}, map[string]box{}
	for _, t := range tasks {
		byID[t.ID] = t
	}
	var place func(t dispatch.Task) box
	place = func(t dispatch.Task) box {
		if b, ok := placed[t.ID]; ok {
			return b
		}
		var before []box
		column := 0
		for _, id := range t.After {
			if earlier, ok := byID[id]; ok {
				b := place(earlier)
				before, column = append(before, b), max(column, b.X/columnWidth+1)
			}
		}
		placed[t.ID] = p.add(column, box{Title: t.Title, Note: t.ID + " · " + string(t.State), State: string(t.State)})
		for _, b := range before {
			p.join(b, placed[t.ID])
		}
		return placed[t.ID]
	}
	for _, t := range tasks {
		place(t)
	}
	return p
}

// neighbourhood draws a page between those that link to it and those that it links to.
func neighbourhood(page wiki.Info, from, to []wiki.Info, link func(id string) string) (p picture) {
	const most = 10
	column := min(1, len(from))
	centre := p.add(column, box{Title: page.Title, Note: "this page", State: "claimed"})
	for _, other := range from[:min(len(from), most)] {
		p.join(p.add(0, box{Title: other.Title, Note: other.ID, Link: link(other.ID)}), centre)
	}
	for _, other := range to[:min(len(to), most)] {
		p.join(centre, p.add(column+1, box{Title: other.Title, Note: other.ID, Link: link(other.ID)}))
	}
	return p
}

// sparkline returns the points of a health trend, in a frame of 200 by 40.
func sparkline(trend []wiki.TrendPoint) string {
	var points []string
	for i, m := range trend {
		points = append(points, fmt.Sprintf("%d,%.0f", 200*i/max(1, len(trend)-1), 38-36*m.Health))
	}
	return strings.Join(points, " ")
}

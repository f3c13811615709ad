// Package units knows which names of units measure the same thing, and by what factor.
package units

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/internal/text"
)

// Unit is what a name stands for.
type Unit struct {
	Dimension string  // For money, the currency's code.
	Size      float64 // In the dimension's base unit.
	Money     bool
}

// known holds symbols, whose case matters, and words in lower case and the singular.
// Months do not convert to days, nor one currency to another, since no fixed factor is right.
var known = sync.OnceValue(func() map[string]Unit {
	all := map[string]Unit{}
	for dimension, sizes := range map[string]map[string]float64{
		"length": {"nm nanometre nanometer": 1e-9, "µm μm": 1e-6, "mm millimetre millimeter": 1e-3, "cm centimetre centimeter": 1e-2, "m metre meter": 1,
			"km kilometre kilometer": 1e3, "inch inche": 0.0254, "ft foot feet": 0.3048, "mi mile": 1609.344},
		"mass":     {"µg μg mcg microgram": 1e-6, "mg milligram": 1e-3, "g gram": 1, "kg kilogram": 1e3, "t tonne": 1e6, "lb": 453.59237},
		"volume":   {"ml mL millilitre milliliter": 1e-3, "l L litre liter": 1},
		"time":     {"ms millisecond": 1e-3, "s sec second": 1, "min minute": 60, "h hr hour": 3600, "day": 86400, "week": 604800},
		"calendar": {"month": 1, "quarter": 3, "yr year": 12, "decade": 120, "century centurie": 1200},
		"data":     {"B byte": 1, "kB KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40},
		"power":    {"W watt": 1, "kW kilowatt": 1e3, "MW megawatt": 1e6, "GW gigawatt": 1e9},
		"energy":   {"J joule": 1, "Wh": 3600, "kWh": 3.6e6, "MWh": 3.6e9, "GWh": 3.6e12, "TWh": 3.6e15},
		"people":   {"people person": 1},
	} {
		for names, size := range sizes {
			for name := range strings.FieldsSeq(names) {
				all[name] = Unit{Dimension: dimension, Size: size}
			}
		}
	}
	for names := range strings.SplitSeq("usd $ dollar,eur € euro,gbp £,jpy ¥ yen,cny yuan,inr ₹ rupee,chf,cad,aud,nzd,sek,nok,dkk,krw,brl,mxn,sgd,hkd,pln,zar", ",") {
		for name := range strings.FieldsSeq(names) {
			all[name] = Unit{Dimension: strings.ToUpper(names[:3]), Size: 1, Money: true}
		}
	}
	return all
})

// Lookup returns the unit with a name, which may carry a scale, as "million USD" does.
// One that it does not know is a dimension of its own, whatever its case and number.
func Lookup(name string) (u Unit, ok bool) {
	words, scale := strings.Fields(name), 1.0
	singular := func(word string) string { return strings.TrimSuffix(strings.ToLower(word), "s") }
	for i, word := range words {
		if n := slices.Index([]string{"thousand", "million", "billion", "trillion"}, singular(word)); n >= 0 {
			words, scale = slices.Delete(words, i, i+1), math.Pow10(3*(n+1))
			break
		}
	}
	name = strings.Join(words, " ")
	if u, ok = known()[name]; !ok && len(name) > 2 {
		u, ok = known()[singular(name)]
	}
	if !ok {
		u = Unit{Dimension: singular(name), Size: 1}
	}
	u.Size *= scale
	return u, ok
}

// Symbol returns the usual spelling of a metric symbol, in which case tells milli from mega and bits
// from bytes. It is "" for anything else, such as a word or a symbol in a case that means nothing.
func Symbol(word string) string {
	for _, kind := range [][2]string{
		{"p n µ μ m c d k K M G T P", "m g t s l L W Wh J eV V A Ah Ω S F H T Hz N Pa Sv Gy mol"},
		{"k K M G T P Ki Mi Gi Ti", "b B bit bps Bps"},
		{"p n µ μ m", "M"}, // Molar.
	} {
		for _, prefix := range append(strings.Fields(kind[0]), "") {
			if base, ok := strings.CutPrefix(word, prefix); ok && text.InList(base, kind[1]) {
				base = cmp.Or(map[string]string{"l": "L", "bit": "b"}[base], base)
				return strings.NewReplacer("K", "k", "µ", "μ").Replace(prefix) + base
			}
		}
	}
	return ""
}

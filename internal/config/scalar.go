package config

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-go/tenon/provider"
)

// setScalar stores a node's expanded value. Text may stand for any scalar, as it must in a variable.
func setScalar(n *node, value any, target reflect.Value, bounds string) error {
	if moment, ok := value.(time.Time); ok {
		value = moment.Format(time.RFC3339Nano)
	}
	text, isText := value.(string)
	word := strings.TrimSpace(fmt.Sprint(value))
	if unmarshaler, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		switch value.(type) {
		case table, array:
			return n.mismatch("text in quotes")
		}
		if err := unmarshaler.UnmarshalText([]byte(word)); err != nil {
			return n.errorf("%w", err)
		}
		return nil
	}
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		return setDuration(n, word, target, bounds)
	case target.Kind() == reflect.String && !isText:
		return n.mismatch("text in quotes")
	case target.Type() == reflect.TypeFor[provider.Secret]():
		target.SetString(word)
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		switch strings.ToLower(word) {
		case "true", "1", "yes", "on":
			target.SetBool(true)
		case "false", "0", "no", "off":
			target.SetBool(false)
		default:
			return n.mismatch("true or false")
		}
	case target.CanInt(), target.CanUint(), target.CanFloat():
		return setNumber(n, word, target, bounds)
	default:
		return n.errorf("a field of type %v cannot be configured", target.Type())
	}
	return nil
}

func setNumber(n *node, word string, target reflect.Value, bounds string) error {
	number, err := strconv.ParseFloat(word, 64)
	switch {
	case !target.CanFloat() && (err != nil || number != math.Trunc(number)):
		return n.mismatch("a whole number")
	case err != nil:
		return n.mismatch("a number such as 0.5")
	case math.IsNaN(number) || math.IsInf(number, 0):
		return n.errorf("want a finite number")
	}
	if err := checkRange(n, number, bounds); err != nil {
		return err
	}
	if target.CanFloat() {
		target.SetFloat(number)
		return nil
	}
	if strings.ContainsAny(word, ".eE") {
		word = strconv.FormatFloat(number, 'f', 0, 64)
	}
	if target.CanInt() {
		var whole int64
		whole, err = strconv.ParseInt(word, 10, target.Type().Bits())
		target.SetInt(whole)
	} else {
		var whole uint64
		whole, err = strconv.ParseUint(word, 10, target.Type().Bits())
		target.SetUint(whole)
	}
	if err != nil {
		return n.errorf("%s is out of range for %v", word, target.Kind())
	}
	return nil
}

// setDuration takes seconds or a duration such as "2m30s". Its bounds are in seconds.
func setDuration(n *node, word string, target reflect.Value, bounds string) error {
	if seconds, err := strconv.ParseFloat(word, 64); err == nil {
		if err := checkRange(n, seconds, bounds); err != nil {
			return err
		}
		word = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(word, " ", "")))
	if err != nil {
		return n.mismatch(`seconds, or a duration such as "90s" or "5m"`)
	}
	target.SetInt(int64(duration))
	return checkRange(n, duration.Seconds(), bounds)
}

// checkRange checks that a number is within "min,max" or "min,".
func checkRange(n *node, number float64, bounds string) error {
	low, high, _ := strings.Cut(bounds, ",")
	least, lowErr := strconv.ParseFloat(low, 64)
	most, highErr := strconv.ParseFloat(high, 64)
	switch {
	case highErr == nil && (number < least || number > most):
		return n.errorf("%v is out of range; want %s to %s", number, low, high)
	case lowErr == nil && number < least:
		return n.errorf("%v is out of range; want at least %s", number, low)
	}
	return nil
}

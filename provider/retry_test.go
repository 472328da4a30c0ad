package provider

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWaitsDoubleWithJitterUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits []time.Duration
		var total time.Duration
		start := time.Now()
		err := RetryPolicy{MaxAttempts: 80, MaxWait: 6 * time.Second}.Do(t.Context(), func(r Retry) error {
			waits, total = append(waits, r.Wait), total+r.Wait
			return nil
		}, func() error { return ErrUnavailable })
		require.ErrorIs(t, err, ErrUnavailable)
		require.Len(t, waits, 79)
		for i, least := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			assert.True(t, least <= waits[i] && waits[i] <= least*5/4, "wait %d is %v", i, waits[i])
		}
		assert.NotEqual(t, 7*time.Second, waits[0]+waits[1]+waits[2])
		assert.Equal(t, 6*time.Second, waits[78])
		assert.Equal(t, total, time.Since(start))
	})
}

func TestRetryAfterIsHonouredInEveryForm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(20 * time.Second).UTC().Format(http.TimeFormat)
		for _, header := range []http.Header{{"Retry-After": {date}}, {"Retry-After": {"20"}}, {"Retry-After-Ms": {"20000"}}} {
			start, attempts := time.Now(), 0
			require.NoError(t, RetryPolicy{}.Do(t.Context(), nil, func() error {
				if attempts++; attempts == 1 {
					return HTTPError("p", http.StatusTooManyRequests, header, nil)
				}
				return nil
			}))
			assert.InDelta(t, 22.5, time.Since(start).Seconds(), 2.5)
		}
		for value, want := range map[string]time.Duration{"soon": 0, "-5": 0, "NaN": 0, "1e300": maxRetryAfter} {
			assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}), value)
		}
	})
}

func TestOnRetryCanStopTheRetries(t *testing.T) {
	stop, attempts := errors.New("over budget"), 0
	err := RetryPolicy{}.Do(t.Context(), func(Retry) error { return stop }, func() error {
		attempts++
		return ErrIdle
	})
	assert.Equal(t, stop, err)
	assert.Equal(t, 1, attempts)
}

func TestAServersWordsBecomeOneCleanLine(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"a\n\u001b[2Jb"}}`:                              "a [2Jb",
		`{"error":{"message":"Upstream failed","metadata":{"raw":"busy"}}}`:  "Upstream failed busy",
		`{"detail":"unknown shape"}`:                                         `{"detail":"unknown shape"}`,
		`{"object":"error","message":"flat","code":400,"type":"BadRequest"}`: "flat",
	} {
		assert.Equal(t, want, HTTPError("p", http.StatusBadRequest, nil, []byte(body)).Message)
	}
}

package postgres_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A machine is one pool, on a network that a test can break.
type machine struct {
	pool *pgxpool.Pool
	// cutOff fails everything. loseReply breaks the next connection that reports a finished statement.
	cutOff, loseReply atomic.Bool
}

func connect(t testing.TB, url string) *machine {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	m := &machine{}
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &brittleConn{conn, m}, nil
	}
	m.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(m.pool.Close)
	return m
}

type brittleConn struct {
	net.Conn
	*machine
}

func (c *brittleConn) Write(data []byte) (int, error) {
	if c.cutOff.Load() {
		_ = c.Close()
	}
	return c.Conn.Write(data)
}

func (c *brittleConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	finished := bytes.Contains(data[:n], []byte("INSERT 0 1\x00")) || bytes.Contains(data[:n], []byte("SELECT 1\x00"))
	if finished && c.loseReply.CompareAndSwap(true, false) {
		_ = c.Close()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func newSchema() string { return "s_" + strings.ToLower(rand.Text()) }

func (m *machine) open(t testing.TB, opts postgres.Options) *postgres.Store {
	t.Helper()
	if opts.Schema == "" {
		opts.Schema = newSchema()
	}
	return must(postgres.Open(t.Context(), m.pool, opts))(t)
}

func (m *machine) exec(t testing.TB, statement string) {
	t.Helper()
	must(m.pool.Exec(t.Context(), statement))(t)
}

func acquire(t testing.TB, store runs.Store, id string) runs.Lease {
	t.Helper()
	lease := must(store.Acquire(t.Context(), id))(t)
	t.Cleanup(func() { _ = lease.Release(context.Background()) })
	return lease
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

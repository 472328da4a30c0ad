// Package pgtest runs a throwaway PostgreSQL on loopback, from the initdb and pg_ctl on PATH.
//
// A server costs about a second, so start one for a group of subtests and give each a database:
//
//	server := pgtest.Start(t)
//	pool, err := pgxpool.New(ctx, server.NewDatabase(t))
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const patience = 2 * time.Minute

// A Server is a running PostgreSQL. Stop and Restart are for one goroutine at a time.
type Server struct {
	// URL connects to the database "postgres" as a superuser. It stays the same across restarts.
	URL string

	bin, dir, password string
	port               int
	user               *syscall.SysProcAttr
	exited             chan struct{} // Nil while stopped.
	databases          atomic.Int64
}

// Start creates and starts a server, which is removed when the test ends. Without PostgreSQL on PATH
// it skips the test, as testenv does.
func Start(t testing.TB) *Server {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(testenv.Program(t, "initdb"))
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "pgtest") // Another user could not enter t.TempDir.
	require.NoError(t, err)
	s := &Server{bin: filepath.Dir(initdb), dir: dir, password: rand.Text(), port: freePort(t)}
	s.URL = s.url("postgres")
	t.Cleanup(func() {
		s.Stop(t)
		require.NoError(t, os.RemoveAll(dir))
	})
	passwordFile := filepath.Join(dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(s.password), 0o600))
	s.user = ordinaryUser(t, initdb, dir, passwordFile)
	out, err := s.command("initdb", "-U", "postgres", "-A", "password", "--pwfile", passwordFile, "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	require.NoError(t, err, "initdb: %s", out)
	s.Restart(t)
	return s
}

// NewDatabase creates an empty database and returns its URL.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	name := fmt.Sprint("test", s.databases.Add(1))
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return s.url(name)
}

// RequireExtension skips the test, as testenv does, unless the extension can be created.
func (s *Server) RequireExtension(t testing.TB, name string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var available bool
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = $1)", name).Scan(&available))
	if !available {
		testenv.Missing(t, "PostgreSQL lacks the extension "+name)
	}
}

// Stop ends the server as a crash would: connections break, and what was committed stays.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if s.exited == nil {
		return
	}
	out, err := s.command("pg_ctl", "stop", "--mode", "immediate", "--no-wait").CombinedOutput()
	select {
	case <-s.exited:
		s.exited = nil
	case <-time.After(patience):
		t.Fatalf("PostgreSQL did not stop: %v: %s", err, out)
	}
}

// Restart stops the server if it runs, starts it on the same port, and waits until it answers.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := s.command("postgres", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", "", "-F", "-c", "shared_buffers=32MB", "-c", "jit=off")
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	s.exited = exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // The log says why it ended.
	}()

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.URL)
		if err == nil {
			require.NoError(t, conn.Close(ctx))
			return
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
			s.exited = nil
		case <-ctx.Done():
		}
		logged, _ := os.ReadFile(log.Name())
		t.Fatalf("PostgreSQL did not start: %v\n%s", err, logged)
	}
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.user
	cmd.Env = append(os.Environ(), "PGDATA="+filepath.Join(s.dir, "data"), "LC_ALL=C", "TZ=UTC")
	return cmd
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

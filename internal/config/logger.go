package config

import (
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// NewLogger returns a logger that writes lines for a person to out, or a silent one if out is nil.
func NewLogger(out io.Writer, level zapcore.Level, lookupEnv func(string) (string, bool)) *zap.Logger {
	if out == nil {
		return zap.NewNop()
	}
	encoding := zap.NewDevelopmentEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("15:04:05.000")
	file, isFile := out.(*os.File)
	if wantsColour(isFile && term.IsTerminal(int(file.Fd())), lookupEnv) {
		encoding.EncodeLevel = zapcore.CapitalColorLevelEncoder
	}
	// Hiding the writer's Sync keeps Logger.Sync from failing on a terminal or a pipe.
	sink := zapcore.Lock(zapcore.AddSync(struct{ io.Writer }{out}))
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(encoding), sink, level), zap.ErrorOutput(sink))
}

func wantsColour(terminal bool, lookupEnv func(string) (string, bool)) bool {
	noColour, _ := lookupEnv("NO_COLOR")
	kind, _ := lookupEnv("TERM")
	return terminal && noColour == "" && kind != "dumb"
}

package workspace

import (
	"io/fs"
	"os"
)

func keepOwner(*os.Root, fs.FileInfo, ...string) {}

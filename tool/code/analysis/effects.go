package analysis

import (
	"cmp"
	"go/types"
	"strings"
)

// goEffect returns the kind of I/O that a function does, or the slow pattern that it is in a loop.
func goEffect(pkg, receiver, name string) ObservationKind {
	starts := func(prefixes string) bool {
		for prefix := range strings.FieldsSeq(prefixes) {
			if strings.HasPrefix(name, prefix) {
				return true
			}
		}
		return false
	}
	switch {
	case pkg == "regexp" && receiver == "" && name != "QuoteMeta", among("text/template html/template", pkg) && starts("Parse"):
		return CompileInLoop
	case pkg == "slices" && starts("Contains Index Max Min"):
		return NestedScan
	case pkg == "slices" && starts("Sort"), pkg == "sort" && among("Sort Stable Slice SliceStable Strings Ints Float64s", name):
		return SortInLoop
	case pkg == "os" && receiver == "File", among("bufio io", pkg) && starts("Read Write Copy Scan Flush"), pkg == "fmt" && starts("Fprint Fscan"),
		pkg == "net" && receiver != "" && starts("Read Write Accept"), pkg == "net/http" && receiver == "ResponseWriter" && starts("Write"):
		return StreamIO
	case among("os io/ioutil io/fs", pkg) && starts("Open Create Read Write Stat Lstat Mkdir Remove Rename Chmod Symlink Walk Glob"),
		pkg == "path/filepath" && starts("Walk Glob EvalSymlinks"):
		return FileIO
	case pkg == "os/exec" && among("Command CommandContext", name), pkg == "os" && name == "StartProcess":
		return ProcessIO
	case pkg == "net/http" && (receiver == "" || receiver == "Client" || receiver == "Server") && among("Do Get Head Post PostForm ListenAndServe ListenAndServeTLS Serve", name),
		among("net crypto/tls google.golang.org/grpc", pkg) && starts("Dial Listen Lookup Invoke"):
		return NetworkIO
	case (pkg == "database/sql" || strings.Contains(pkg, "/pgx") || strings.HasSuffix(pkg, "/sqlx")) && starts("Query Exec Prepare Begin Commit Ping Select NamedExec"),
		(pkg == "gorm.io/gorm" && receiver == "DB" || strings.Contains(pkg, "mongo-driver") && receiver == "Collection") && starts("Find First Take Create Insert Save Update Delete Exec Count"):
		return DatabaseIO
	case pkg == "fmt" && starts("Print Scan"), pkg == "log" && starts("Print Fatal Panic"):
		return ConsoleIO
	}
	return ""
}

// neverFails reports whether custom ignores a function's error.
func neverFails(fn *types.Func) bool {
	return fn.Pkg() != nil && (fn.Pkg().Path() == "fmt" && fn.Name() != "Errorf" || among("strings.Builder bytes.Buffer", fn.Pkg().Path()+"."+receiverOf(fn)))
}

// scannedEffect is goEffect for a call as it is written in Python, JavaScript or Java. A key of the
// tables is a whole name, ".method" on anything, or "receiver." with any method.
func scannedEffect(family, receiver, name string) ObservationKind {
	var table string
	switch family {
	case "Python":
		table = `file: open io.open os.listdir os.scandir os.walk os.stat os.remove os.rename os.makedirs path.exists path.isfile glob.glob
			shutil. .read_text .write_text .read_bytes .write_bytes .read_csv .to_csv; process: subprocess. os.system os.popen;
			network: requests. httpx. urlopen .urlopen socket.create_connection;
			database: .execute .executemany .query objects.get objects.filter objects.create .find_one .insert_one;
			console: print input; stream: .read .readline .readlines .write .writelines .recv .sendall;
			compiling in a loop: re.compile compile eval Template; nested scan: .index .count .remove; sorting in a loop: .sort`
	case "JavaScript":
		table = `file: fs. .readFile .writeFile readFile writeFile readFileSync writeFileSync existsSync readdirSync;
			process: child_process. execSync execFile spawn spawnSync; network: fetch axios axios. http.get http.request https.get https.request;
			database: .query .execute .findOne .findMany .findUnique .findFirst .findById .findAll .insertOne .updateOne; console: console.;
			stream: .write .pipe; compiling in a loop: RegExp Function eval; sorting in a loop: .sort .toSorted;
			nested scan: .includes .indexOf .lastIndexOf .find .findIndex .filter .some .every`
	default:
		table = `file: Files. FileReader FileWriter FileInputStream FileOutputStream RandomAccessFile; process: ProcessBuilder .exec;
			network: Socket .openConnection .openStream .sendAsync client.send httpClient.send restTemplate.;
			database: .executeQuery .executeUpdate .prepareStatement .createQuery .findById jdbcTemplate.; console: out.println out.print out.printf err.println;
			stream: .read .readLine .write; compiling in a loop: Pattern.compile .replaceAll .replaceFirst .matches SimpleDateFormat;
			nested scan: .indexOf .lastIndexOf .contains; sorting in a loop: .sort`
	}
	if receiver == "" {
		return ObservationKind(lookup(table, name))
	}
	return ObservationKind(cmp.Or(lookup(table, receiver+"."+name), lookup(table, receiver+"."), lookup(table, "."+name)))
}

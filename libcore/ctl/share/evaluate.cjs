// Evaluates an ecosystem file, and writes what it exports to a descriptor as JSON.
const [file, fd] = process.argv.slice(1);
import(require('url').pathToFileURL(file))
  .then(async (exported) => {
    require('fs').writeFileSync(Number(fd), JSON.stringify((await exported.default) ?? exported));
    process.exit(0);
  });

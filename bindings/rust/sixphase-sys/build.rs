//! Links the libsixphase that pkg-config knows, or else builds the one that comes with this crate.
//!
//! Its archive is linked where there is one, so that programs run without a library path.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const WANTED: &str = concat!("sixphase >= ", env!("CARGO_PKG_VERSION"));

fn main() {
    for variable in
        ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "SIXPHASE_SHARED", "SIXPHASE_LLHTTP_SOURCE"]
    {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if let Err(reason) = find_and_link() {
        eprintln!("{reason}");
        exit(1);
    }
}

fn find_and_link() -> Result<(), String> {
    let shared = env::var_os("SIXPHASE_SHARED").is_some_and(|value| value == "1");
    pkg_config(&["--version"])?;
    if pkg_config(&["--exists", WANTED]).is_ok() {
        return link("sixphase", true, shared);
    }
    if shared {
        let found = pkg_config(&["--modversion", "sixphase"]).unwrap_or("none".into());
        return Err(format!(
            "sixphase needs the library {WANTED} installed (found {found}), since SIXPHASE_SHARED \
             is set.\nIn a clone of sixphase: cmake -B build/c && cmake --build build/c && sudo \
             cmake --install build/c"
        ));
    }
    link(&build()?.to_string_lossy(), false, false)
}

fn lacking(what: &str, package: &str) -> String {
    format!("sixphase needs {what}: apt-get install {package}, or dnf install {package}")
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let done = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => lacking(&program, &program),
        _ => format!("cannot run {program}: {error}"),
    })?;
    let text = String::from_utf8_lossy(&done.stdout).trim().to_owned();
    if done.status.success() {
        return Ok(text);
    }
    // Ninja writes the compiler's errors to its standard output.
    let errors = String::from_utf8_lossy(&done.stderr);
    Err(format!("{program} failed\n{}", if errors.is_empty() { &text } else { errors.trim() }))
}

fn pkg_config(arguments: &[&str]) -> Result<String, String> {
    output(Command::new("pkg-config").args(arguments))
}

fn check_cmake() -> Result<(), String> {
    let text = output(Command::new("cmake").arg("--version"))?;
    let found = text.split_whitespace().nth(2).unwrap_or("none");
    let numbers = found.split('.').map_while(|number| number.parse::<u32>().ok());
    if numbers.lt([3, 25]) {
        return Err(lacking(&format!("cmake 3.25 or later (found {found})"), "cmake"));
    }
    Ok(())
}

/// A packaged crate has the core's sources inside it. In the repository they are above it.
fn sources() -> Result<PathBuf, String> {
    ["core", "../../.."]
        .map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .into_iter()
        .find(|root| root.join("libcore").is_dir())
        .ok_or(format!(
            "sixphase needs the library {WANTED} installed, since this copy of sixphase-sys has no \
             C sources.\nIn a clone of sixphase, ./dev package rust makes one that has them."
        ))
}

/// Builds and installs the library under OUT_DIR, and returns the path of its pkg-config file.
fn build() -> Result<PathBuf, String> {
    let root = sources()?;
    check_cmake()?;
    for input in ["CMakeLists.txt", "cmake", "libcore"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    let prefix = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let folder = prefix.join("build");
    let jobs = env::var("NUM_JOBS").unwrap_or("1".into());
    let llhttp = env::var("SIXPHASE_LLHTTP_SOURCE").unwrap_or_default();
    let cmake = |step: &str, path: &Path| {
        let mut command = Command::new("cmake");
        command.arg(step).arg(path);
        command
    };
    output(
        cmake("-S", &root)
            .arg("-B")
            .arg(&folder)
            .args(["-DSIXPHASE_CTL=OFF", "-DSIXPHASE_EXAMPLES=OFF", "-DCMAKE_INSTALL_LIBDIR=lib"])
            .arg(format!("-DSIXPHASE_LLHTTP_SOURCE={llhttp}"))
            .arg(format!("-DCMAKE_INSTALL_PREFIX={}", prefix.display())),
    )?;
    output(cmake("--build", &folder).args(["--parallel", &jobs]))?;
    output(&mut cmake("--install", &folder))?;
    Ok(prefix.join("lib/pkgconfig/sixphase.pc"))
}

/// Adds a module's folder to the search path, and returns the archive `name` if it is there.
fn archive(module: &str, name: &str) -> Result<Option<PathBuf>, String> {
    let folder = pkg_config(&["--variable=libdir", module])?;
    println!("cargo::rustc-link-search=native={folder}");
    Ok(Some(Path::new(&folder).join(name)).filter(|path| path.exists()))
}

fn link(module: &str, installed: bool, shared: bool) -> Result<(), String> {
    let Some(path) = archive(module, "libsixphase.a")?.filter(|_| !shared) else {
        println!("cargo::rustc-link-lib=dylib=sixphase");
        return Ok(());
    };
    if installed {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    // Archives that are not bundled stay in this order, which GNU ld needs.
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=sixphase");
    for line in pkg_config(&["--print-requires-private", module])?.lines() {
        let dependency = line.split(' ').next().unwrap_or(line);
        // llhttp's soname changes with every minor version, so its archive is preferred too.
        let kind = match archive(dependency, "libllhttp.a")? {
            Some(_) if dependency == "libllhttp" => "static:-bundle",
            _ => "dylib",
        };
        for flag in pkg_config(&["--libs-only-l", dependency])?.split_whitespace() {
            println!("cargo::rustc-link-lib={kind}={}", &flag[2..]);
        }
    }
    Ok(())
}

//! Links the libsixphase that pkg-config knows, or else builds the one in this repository.
//!
//! Its archive is linked where there is one, so that programs run without a library path.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

fn main() {
    for variable in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "SIXPHASE_SHARED"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let wanted = concat!("sixphase >= ", env!("CARGO_PKG_VERSION"));
    let linked = match pkg_config(&["--exists", wanted]) {
        Ok(_) => link("sixphase", true),
        Err(_) => build().and_then(|module| link(&module.to_string_lossy(), false)),
    };
    if let Err(reason) = linked {
        eprintln!("cannot link libsixphase: {reason}");
        exit(1);
    }
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let done = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let text = String::from_utf8_lossy(&done.stdout).trim().to_owned();
    if done.status.success() {
        return Ok(text);
    }
    Err(format!("{program} failed\n{text}\n{}", String::from_utf8_lossy(&done.stderr)))
}

fn pkg_config(arguments: &[&str]) -> Result<String, String> {
    output(Command::new("pkg-config").args(arguments))
}

/// Builds and installs the library under OUT_DIR, and returns the path of its pkg-config file.
fn build() -> Result<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    if !root.join("libcore").is_dir() {
        return Err("pkg-config does not find it: install it, or set PKG_CONFIG_PATH".into());
    }
    for input in ["CMakeLists.txt", "cmake", "libcore"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    let prefix = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let folder = prefix.join("build");
    let jobs = env::var("NUM_JOBS").unwrap_or("1".into());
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

fn link(module: &str, installed: bool) -> Result<(), String> {
    let shared = env::var_os("SIXPHASE_SHARED").is_some_and(|value| value == "1");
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

//! Prints the declarations of sixphase-sys, given the folder that holds sixphase.h.

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let include = env::args().nth(1).ok_or("usage: sixphase-generate INCLUDE_FOLDER")?;
    let bindings = bindgen::builder()
        .header(format!("{include}/sixphase.h"))
        .clang_arg(format!("-I{include}"))
        .allowlist_item("(six|SIX)_.*")
        .rust_target(env!("CARGO_PKG_RUST_VERSION").parse()?)
        .rust_edition(bindgen::RustEdition::Edition2024)
        .use_core()
        .generate_comments(false)
        .merge_extern_blocks(true)
        .generate()?
        .to_string();

    // The headers' enums have no names, so bindgen numbers them and picks a type for each. In C,
    // every such constant is an int.
    let mut errors = Vec::new();
    for line in bindings.lines().filter(|line| !line.starts_with("pub type _bindgen_ty_")) {
        let constant = line.strip_prefix("pub const SIX_").and_then(|rest| {
            let (name, rest) = rest.split_once(": _bindgen_ty_")?;
            Some((name, rest.split_once(" = ")?.1))
        });
        match constant {
            Some((name, value)) => {
                println!("pub const SIX_{name}: i32 = {value}");
                if name.starts_with('E') && value.starts_with('-') {
                    errors.push(format!("            {name} = {value}"));
                }
            }
            None => println!("{line}"),
        }
    }
    println!("/// Calls a macro with `NAME = number;` for each error code.");
    println!("#[macro_export]\nmacro_rules! with_error_codes {{\n    ($then:ident) => {{");
    println!("        $then! {{\n{}\n        }}\n    }};\n}}", errors.join("\n"));
    Ok(())
}

//! For WebAssembly, which users download, copies the shaders without their comments and layout.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // The checker is no part of the package, whose other tests must build without it.
    println!("cargo::rustc-check-cfg=cfg(has_checker)");
    if Path::new("checker").is_dir() {
        println!("cargo::rustc-cfg=has_checker");
    }
    match (env::var("CARGO_CFG_TARGET_ARCH").as_deref(), env::var_os("OUT_DIR")) {
        (Ok("wasm32"), Some(out)) => {
            println!("cargo::rerun-if-changed=shaders");
            compact_folder(Path::new("shaders"), &PathBuf::from(out).join("shaders"))
        }
        _ => Ok(()),
    }
}

fn compact_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            compact_folder(&from, &to)?;
        } else if from.extension().is_some_and(|extension| extension == "wgsl") {
            fs::write(to, compact(&fs::read_to_string(from)?))?;
        }
    }
    Ok(())
}

fn compact(shader: &str) -> String {
    let code = shader.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let mut text = String::new();
    for piece in code.flat_map(str::split_whitespace) {
        if text.chars().next_back().zip(piece.chars().next()).is_some_and(would_merge) {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text + "\n"
}

/// Whether two tokens that end and start so could be read as one.
fn would_merge((last, first): (char, char)) -> bool {
    // `$` stands for a name that is filled in later.
    let in_word = |character: char| character.is_alphanumeric() || "_.$".contains(character);
    let in_operator = |character: char| "+-*/%&|^!<>=".contains(character);
    (in_word(last) && in_word(first)) || (in_operator(last) && in_operator(first))
}

//! For WebAssembly, which users download, copies the shaders without their comments, layout and local names.

use std::collections::HashMap;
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
            fs::write(to, shorten_names(&compact(&fs::read_to_string(from)?)))?;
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
    let in_word = |character: char| in_name(character) || character == '.';
    let in_operator = |character: char| "+-*/%&|^!<>=".contains(character);
    (in_word(last) && in_word(first)) || (in_operator(last) && in_operator(first))
}

/// `$` stands for a name that is filled in later.
fn in_name(character: char) -> bool {
    character.is_alphanumeric() || "_$".contains(character)
}

/// Gives the parameters and variables of functions one letter each. Other names stay, as generated text uses them.
fn shorten_names(shader: &str) -> String {
    let (mut tokens, mut rest) = (Vec::new(), shader);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|character| !in_name(character)).unwrap_or(rest.len()).max(first.len_utf8());
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens.chunk_by(|_, next| *next != "fn").map(shorten_function).collect()
}

/// Renames within the function that the tokens start with, and copies what follows it.
fn shorten_function(tokens: &[&str]) -> String {
    // A lone `$` may become any letter.
    if tokens[0] != "fn" || tokens.contains(&"$") {
        return tokens.concat();
    }
    let mut unused = ('a'..='z').chain('A'..='Z').map(String::from).filter(|letter| !tokens.contains(&letter.as_str()));
    let mut letters = HashMap::new();
    // A name is in scope from the end of its declaration, so in `let key = key(x)` the second is another.
    let (mut declared, mut in_scope) = (Vec::new(), Vec::new());
    // For each open block, how many names were in scope before it. That of a `for` starts at the keyword.
    let (mut blocks, mut for_block) = (Vec::new(), None);
    let mut text = String::from("fn");
    for (at, &token) in tokens.iter().enumerate().skip(1) {
        let is_parameter = blocks.is_empty() && tokens.get(at + 1) == Some(&":");
        let is_declared = is_parameter || matches!(tokens[..at], [.., "let" | "var", " "]);
        if is_declared && token.len() > 1 && !token.contains('$') {
            letters.entry(token).or_insert_with(|| unused.next().unwrap_or(token.into()));
            declared.push(token);
        }
        let is_local = is_declared || (in_scope.contains(&token) && tokens[at - 1] != ".");
        text.push_str(letters.get(token).filter(|_| is_local).map_or(token, String::as_str));
        match token {
            "for" => for_block = Some(in_scope.len()),
            "{" => blocks.push(for_block.take().unwrap_or(in_scope.len())),
            "}" => in_scope.truncate(blocks.pop().expect("a shader's braces match")),
            _ => {}
        }
        match token {
            ";" | "{" => in_scope.append(&mut declared),
            "}" if blocks.is_empty() => return text + &tokens[at + 1..].concat(),
            _ => {}
        }
    }
    text
}

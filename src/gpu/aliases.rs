//! naga takes an alias for a type of its own. For DX12 it then defines one helper function twice, such as
//! `ZeroValueuint4`, which Microsoft's compilers refuse. Firefox uses naga too, so no compiler gets an alias.

/// Each alias's name, and the type that it stands for.
type Aliases<'a> = [(&'a str, &'a str)];

/// The shader with every alias written out.
pub(super) fn expand(shader: &str) -> String {
    let (mut aliases, mut code, mut rest) = (Vec::new(), String::new(), shader);
    while let Some((before, after)) = rest.split_once("alias ") {
        code.push_str(before);
        rest = after;
        if let Some((alias, after)) = declaration(after) {
            aliases.push(alias);
            rest = after;
        }
    }
    code.push_str(rest);
    let mut text = String::with_capacity(shader.len());
    substitute(&code, &aliases, &mut text);
    text
}

/// The alias whose name starts `text`, and what follows its declaration. In a comment there is none.
fn declaration(text: &str) -> Option<((&str, &str), &str)> {
    let (declared, rest) = text.split_once(';')?;
    let (name, meaning) = declared.split_once('=')?;
    let name = name.trim_ascii();
    (!name.contains(ends_word)).then_some(((name, meaning.trim_ascii()), rest))
}

fn ends_word(character: char) -> bool {
    !character.is_ascii_alphanumeric() && character != '_'
}

fn substitute(code: &str, aliases: &Aliases<'_>, text: &mut String) {
    for piece in code.split_inclusive(ends_word) {
        let word = piece.strip_suffix(ends_word).unwrap_or(piece);
        match aliases.iter().find(|(name, _)| *name == word) {
            Some((_, meaning)) => substitute(meaning, aliases, text),
            None => text.push_str(word),
        }
        text.push_str(&piece[word.len()..]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_words_are_expanded_through_other_aliases() {
        let shader = "alias Block = array<Quad, 4>;\nfn f(a: Quad64) -> Block { return Block(); }alias Quad=vec4<u32>;";
        let expected = "\nfn f(a: Quad64) -> array<vec4<u32>, 4> { return array<vec4<u32>, 4>(); }";
        assert_eq!(super::expand(shader), expected);
    }
}

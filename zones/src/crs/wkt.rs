//! The syntax of well-known text: `KEYWORD["text", 1.5, CHILD[…]]`.

const MAX_DEPTH: usize = 24;
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Node<'a> {
    keyword: &'a str,
    /// Quoted texts and bare words.
    pub texts: Vec<&'a str>,
    pub numbers: Vec<f64>,
    pub children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn is(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(self.keyword))
    }

    pub fn keyword(&self) -> &'a str {
        self.keyword
    }

    pub fn name(&self) -> Option<&'a str> {
        self.texts.first().copied()
    }

    pub fn number(&self) -> Option<f64> {
        self.numbers.first().copied()
    }

    pub fn all(&self, keywords: &[&str]) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.is(keywords))
    }

    pub fn child(&self, keywords: &[&str]) -> Option<&Self> {
        self.all(keywords).next()
    }

    pub fn epsg(&self) -> Option<u32> {
        let id =
            self.all(&["AUTHORITY", "ID"]).find(|id| id.name().is_some_and(|by| by.eq_ignore_ascii_case("EPSG")))?;
        id.number().map(|code| code as u32).or_else(|| id.texts.get(1)?.parse().ok())
    }
}

/// The first node of the text. ESRI may put a vertical system after it.
pub(super) fn parse(text: &str) -> Result<Node<'_>, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut rest = text.trim_start();
    let keyword = word(&mut rest);
    if !skip(&mut rest, &['[', '(']) {
        return Err("it lacks an opening bracket".into());
    }
    node(keyword, &mut rest, MAX_DEPTH)
}

/// Reads from after the opening bracket.
fn node<'a>(keyword: &'a str, rest: &mut &'a str, depth_left: usize) -> Result<Node<'a>, String> {
    let depth_left = depth_left.checked_sub(1).ok_or_else(|| format!("it nests more than {MAX_DEPTH} deep"))?;
    let mut parent = Node { keyword, texts: Vec::new(), numbers: Vec::new(), children: Vec::new() };
    loop {
        if skip(rest, &['"']) {
            parent.texts.push(quoted(rest).ok_or("a quotation is not closed")?);
        } else {
            let word = word(rest);
            if skip(rest, &['[', '(']) {
                parent.children.push(node(word, rest, depth_left)?);
            } else if let Some(number) = word.parse().ok().filter(|number: &f64| number.is_finite()) {
                parent.numbers.push(number);
            } else {
                parent.texts.push(word);
            }
        }
        if skip(rest, &[']', ')']) {
            return Ok(parent);
        }
        if !skip(rest, &[',']) {
            return Err("a bracket is not closed".into());
        }
    }
}

/// Passes white space and, if it comes next, one of `marks`.
fn skip(rest: &mut &str, marks: &[char]) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(marks).map(|after| *rest = after).is_some()
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let end = rest.find(|character: char| character.is_whitespace() || "[](),\"".contains(character));
    let word;
    (word, *rest) = rest.split_at(end.unwrap_or(rest.len()));
    word
}

/// Reads from after the opening quote. A doubled quote does not end the text.
fn quoted<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut end = rest.find('"')?;
    while rest[end + 1..].starts_with('"') {
        end += 2 + rest[end + 2..].find('"')?;
    }
    let text = &rest[..end];
    *rest = &rest[end + 1..];
    Some(text)
}

/// A name with its case, spaces and punctuation removed, as each dialect spells these differently.
pub(super) fn simplified(name: &str) -> String {
    let kept = name.chars().filter(|&character| character.is_ascii_alphanumeric() || character == '+');
    kept.map(|character| character.to_ascii_lowercase()).collect()
}

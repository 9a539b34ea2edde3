//! GDAL's XML, whose names match in any case.

use roxmltree::{Document, Node};

use crate::{Problem, parse_nodata};

const ENTITIES: [(&str, &str); 4] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")];

/// `what` names the text in a message.
pub(crate) fn parse<'a>(text: &'a str, what: &str) -> Result<Document<'a>, Problem> {
    Document::parse(text).map_err(|error| Problem::damaged(format!("{what} is not valid XML: {error}")))
}

/// Whether any of `words`, which are in upper case, occurs in a text that need not be valid XML.
pub(crate) fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_uppercase();
    words.iter().any(|word| text.contains(word))
}

pub(crate) fn is_named(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

pub(crate) fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| is_named(*child, name))
}

/// The first element at the end of a path of names.
pub(crate) fn find<'a>(node: Node<'a, 'a>, path: &[&'a str]) -> Option<Node<'a, 'a>> {
    path.iter().try_fold(node, |node, name| children(node, name).next())
}

/// The text of the element at `path`, unless that is empty.
pub(crate) fn value<'a>(node: Node<'a, 'a>, path: &[&'a str]) -> Option<&'a str> {
    find(node, path).map(text).filter(|text| !text.is_empty())
}

pub(crate) fn text<'a>(node: Node<'a, 'a>) -> &'a str {
    node.text().unwrap_or_default().trim()
}

pub(crate) fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name)).map(|found| found.value().trim())
}

/// `what` names the number in a message.
pub(crate) fn number(text: &str, what: &str) -> Result<f64, Problem> {
    let number = parse_nodata(text).map(|number| number.to_f64());
    number.ok_or_else(|| Problem::damaged(format!("{what} is {text:?}, which is not a number")))
}

/// Text as the content of an element. GDAL does this twice to the items of its TIFF tag.
#[cfg(feature = "threads")]
pub(crate) fn escaped(text: &str) -> String {
    let plain = text.replace(char::is_control, " ");
    ENTITIES.iter().fold(plain, |text, (character, entity)| text.replace(character, entity))
}

pub(crate) fn unescaped(text: &str) -> String {
    ENTITIES.iter().rfold(text.to_owned(), |text, (character, entity)| text.replace(entity, character))
}

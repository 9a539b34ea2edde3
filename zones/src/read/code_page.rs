//! The encoding of a Shapefile's text, from its .cpg file or else the language byte of its .dbf.

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

use crate::error::excerpt;

pub(super) enum CodePage {
    Unstated,
    Web(&'static Encoding),
    Dos(&'static TableType),
    /// From a language byte that writers set whatever the text is, so it holds only for what is not UTF-8.
    PerhapsDos(&'static TableType),
    Unknown(String),
}

impl CodePage {
    pub fn new(cpg: Option<&str>, language: u8) -> Self {
        let name = cpg.unwrap_or_default().trim_matches(|character| character <= ' ').to_ascii_lowercase();
        match (name.as_str(), name.strip_prefix("ldid/").and_then(|language| language.parse().ok())) {
            (_, Some(language)) => Self::of_language(language),
            // The code page of the writer's machine, whatever that was.
            ("" | "0" | "ansi" | "system", _) => Self::of_language(language),
            ("oem", _) => Self::of_language(if page_of_language(language).is_some() { language } else { 1 }),
            _ => Self::named(&name).unwrap_or(Self::Unknown(name)),
        }
    }

    /// From `utf-8`, `1252`, `ansi 1251`, `oem 850`, `88591` and the like.
    fn named(name: &str) -> Option<Self> {
        let labelled = |label: &str| Encoding::for_label_no_replacement(label.as_bytes()).map(Self::Web);
        let number = name.trim_start_matches(|character: char| !character.is_ascii_digit());
        labelled(name).or_else(|| labelled(&name.replace([' ', '_'], "-").replace("latin9", "l9"))).or_else(|| {
            match number {
                "65001" => labelled("utf-8"),
                "28605" => labelled("iso-8859-15"),
                "932" => labelled("shift_jis"),
                "936" => labelled("gbk"),
                "949" => labelled("euc-kr"),
                "950" => labelled("big5"),
                "10000" => labelled("macintosh"),
                "10007" => labelled("x-mac-cyrillic"),
                _ => match number.strip_prefix("8859").or(number.strip_prefix("2859")) {
                    Some(part) => labelled(&format!("iso-8859-{}", part.trim_start_matches(['-', '_', ' ']))),
                    None => labelled(&format!("windows-{number}"))
                        .or_else(|| DECODING_TABLE_CP_MAP.get(&number.parse().ok()?).map(Self::Dos)),
                },
            }
        })
    }

    fn of_language(language: u8) -> Self {
        match page_of_language(language).and_then(Self::named) {
            Some(Self::Dos(table)) => Self::PerhapsDos(table),
            page => page.unwrap_or(Self::Unstated),
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<String, String> {
        Ok(match self {
            Self::Web(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
            Self::PerhapsDos(_) if let Ok(text) = str::from_utf8(bytes) => text.to_owned(),
            Self::Dos(table) | Self::PerhapsDos(table) => table.decode_string_lossy(bytes),
            Self::Unknown(name) if str::from_utf8(bytes).is_err() => {
                return Err(format!("its .cpg file names the encoding {:?}, which is not known", excerpt(name)));
            }
            Self::Unknown(_) | Self::Unstated => super::decode(bytes).into_owned(),
        })
    }
}

/// The values for Western Windows are left out: they say nothing, and that is the fallback anyway.
fn page_of_language(language: u8) -> Option<&'static str> {
    Some(match language {
        0x01 | 0x09 | 0x0b | 0x0d | 0x0f | 0x11 | 0x15 | 0x18 | 0x19 | 0x1b => "437",
        0x02 | 0x0a | 0x0e | 0x10 | 0x12 | 0x14 | 0x16 | 0x1a | 0x1d | 0x25 | 0x37 => "850",
        0x04 => "10000",
        0x08 | 0x17 | 0x66 => "865",
        0x13 | 0x7b => "932",
        0x1c | 0x6c => "863",
        0x1f | 0x22 | 0x23 | 0x40 | 0x64 | 0x87 => "852",
        0x24 => "860",
        0x26 | 0x65 => "866",
        0x4d | 0x7a => "936",
        0x4e | 0x79 => "949",
        0x4f | 0x78 => "950",
        0x50 | 0x7c => "874",
        0x67 => "861",
        0x6a | 0x86 => "737",
        0x6b | 0x88 => "857",
        0x7d => "1255",
        0x7e => "1256",
        0x96 => "10007",
        0xc8 => "1250",
        0xc9 => "1251",
        0xca => "1254",
        0xcb => "1253",
        0xcc => "1257",
        _ => return None,
    })
}

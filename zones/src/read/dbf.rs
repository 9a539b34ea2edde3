//! The dBASE table that holds a Shapefile's attributes.

use super::bytes::Bytes;
use super::code_page::CodePage;
use crate::{Attribute, Properties};

const HEADER_BYTES: usize = 32;
const FIELD_BYTES: usize = 32;
const LANGUAGE_AT: usize = 29;
const END_OF_FIELDS: u8 = 0x0d;
const DELETED: u8 = b'*';

struct Field {
    name: String,
    kind: u8,
    len: usize,
    has_decimals: bool,
}

/// The attributes of each of `shapes` shapes; `None` for those marked as deleted.
pub(super) fn read(dbf: &[u8], code_page: Option<&str>, shapes: usize) -> Result<Vec<Option<Properties>>, String> {
    let mut header = Bytes::little_endian(Bytes::little_endian(dbf).take(HEADER_BYTES)?);
    header.take(4)?;
    let (rows, header_len, row_len) = (header.u32()? as usize, usize::from(header.u16()?), usize::from(header.u16()?));
    if rows != shapes {
        return Err(format!("it declares {rows} records for {shapes} shapes"));
    }
    let encoding = CodePage::new(code_page, dbf[LANGUAGE_AT]);

    let mut bytes = Bytes::little_endian(dbf);
    let descriptors = bytes.take(header_len)?.chunks_exact(FIELD_BYTES).skip(1);
    let mut fields: Vec<Field> = Vec::new();
    for descriptor in descriptors.take_while(|descriptor| descriptor[0] != END_OF_FIELDS) {
        let mut name = text(&descriptor[..11], &encoding)?;
        // Names are cut to ten bytes, so two may have become one.
        if fields.iter().any(|field| field.name == name) {
            name = format!("{name}_{}", fields.len());
        }
        let (kind, len, has_decimals) = (descriptor[11], usize::from(descriptor[16]), descriptor[17] > 0);
        fields.push(Field { name, kind, len, has_decimals });
    }
    let needed = 1 + fields.iter().map(|field| field.len).sum::<usize>();
    if needed > row_len {
        return Err(format!("its fields take {needed} bytes, but its records have {row_len}"));
    }
    fields.retain(|field| field.len > 0);

    let row = |record: &[u8]| {
        let mut start = 1;
        let cell = |field: &Field| {
            start += field.len;
            Ok((field.name.clone(), value(field, text(&record[start - field.len..start], &encoding)?)))
        };
        (record[0] != DELETED).then(|| fields.iter().map(cell).collect()).transpose()
    };
    bytes.take(rows.saturating_mul(row_len))?.chunks_exact(row_len).map(row).collect()
}

fn value(field: &Field, text: String) -> Attribute {
    let trimmed = text.trim_start();
    match field.kind {
        _ if trimmed.is_empty() => Attribute::Null,
        b'N' | b'F' if trimmed.starts_with('*') => Attribute::Null,
        b'N' | b'F' => match (trimmed.parse::<i64>(), trimmed.replace(',', ".").parse::<f64>()) {
            (Ok(integer), _) if !field.has_decimals => Attribute::Integer(integer.into()),
            (_, Ok(real)) => Attribute::Real(real),
            _ => Attribute::Text(trimmed.into()),
        },
        b'L' if trimmed.starts_with(['T', 't', 'Y', 'y']) => Attribute::Bool(true),
        b'L' if trimmed.starts_with(['F', 'f', 'N', 'n']) => Attribute::Bool(false),
        b'L' => Attribute::Null,
        b'D' if trimmed == "00000000" => Attribute::Null,
        b'D' if text.len() == 8 && text.is_ascii() => {
            Attribute::Text(format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]))
        }
        _ => Attribute::Text(text),
    }
}

fn text(bytes: &[u8], encoding: &CodePage) -> Result<String, String> {
    encoding.decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end())
}

//! The feature tables of a GeoPackage.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use super::bytes::Bytes;
use super::{decode, malformed, wkb};
use crate::geometry::Polygon;
use crate::layer::LayerCrs;
use crate::{Attribute, Crs, Error, Feature, Layer};

type Failure = Box<dyn std::error::Error>;

struct Table {
    name: String,
    geometry_column: String,
    srs_id: i64,
}

struct Column {
    name: String,
    role: Role,
}

#[derive(PartialEq)]
enum Role {
    Id,
    Geometry,
    Boolean,
    Attribute,
}

pub(super) fn read(path: &Path, layer_name: Option<&str>) -> Result<Layer, Error> {
    let damaged = |failure: Failure| malformed(path)(failure.to_string());
    let database = connect(path).map_err(damaged)?;
    let tables = tables(&database).map_err(damaged)?;
    let table = match (&tables[..], layer_name) {
        ([], _) => return Err(damaged("it has no layer of features".into())),
        ([only], None) => Some(only),
        (_, None) => None,
        (_, Some(wanted)) => tables.iter().find(|table| table.name.eq_ignore_ascii_case(wanted)),
    };
    let table = table.ok_or_else(|| Error::LayerChoice {
        path: path.to_owned(),
        wanted: layer_name.map(str::to_owned),
        layers: tables.iter().map(|table| table.name.clone()).collect(),
    })?;
    let read = || Ok(Layer::new(features(&database, table)?, crs(&database, table.srs_id)?)?);
    read().map_err(damaged)
}

pub(super) fn layer_names(path: &Path) -> Result<Vec<String>, Error> {
    let tables = connect(path).and_then(|database| tables(&database));
    Ok(tables.map_err(|failure| malformed(path)(failure.to_string()))?.into_iter().map(|table| table.name).collect())
}

fn connect(path: &Path) -> Result<Connection, Failure> {
    // SQLite keeps the changes of an editor beside the file itself, not beside a link to it.
    let path = if path.is_symlink() { path.canonicalize() } else { std::path::absolute(path) }?;
    let has_beside = |suffix: &str| {
        let mut name = path.clone().into_os_string();
        name.push(suffix);
        Path::new(&name).exists()
    };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    let database = if has_beside("-wal") || has_beside("-journal") {
        Connection::open_with_flags(&path, flags)?
    } else {
        // As immutable it needs no files beside it, which a read-only folder would refuse.
        let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags | OpenFlags::SQLITE_OPEN_URI)?
    };
    // A view is a program, and may yield rows without end.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok(database)
}

fn tables(database: &Connection) -> Result<Vec<Table>, Failure> {
    let mut statement = database
        .prepare("SELECT table_name, column_name, srs_id FROM gpkg_geometry_columns ORDER BY table_name")
        .map_err(|error| format!("not a GeoPackage of features: {error}"))?;
    let table = |row: &Row| Ok(Table { name: row.get(0)?, geometry_column: row.get(1)?, srs_id: row.get(2)? });
    Ok(statement.query_map([], table)?.collect::<Result<_, _>>()?)
}

fn crs(database: &Connection, srs_id: i64) -> Result<LayerCrs, Failure> {
    let query = "SELECT organization, organization_coordsys_id, definition FROM gpkg_spatial_ref_sys WHERE srs_id = ?";
    let entry: Option<(String, i64, String)> = database.query_row(query, [srs_id], |row| row.try_into()).optional()?;
    let Some((organization, code, definition)) = entry else { return Ok(LayerCrs::Unknown) };
    let by_code = Crs::as_named(&format!("{organization}:{code}"));
    let is_listed = ["EPSG", "ESRI"].iter().any(|authority| organization.eq_ignore_ascii_case(authority));
    Ok(match definition.trim() {
        _ if is_listed && by_code.is_understood() => LayerCrs::from(by_code),
        // The standard's two placeholders, and GDAL's.
        _ if srs_id <= 0 || definition.contains("Undefined SRS") => LayerCrs::Unknown,
        "" | "undefined" => LayerCrs::from(by_code),
        text => LayerCrs::from(Crs::as_named(text)),
    })
}

fn features(database: &Connection, table: &Table) -> Result<Vec<Feature>, Failure> {
    let columns = columns(database, table)?;
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let names: Vec<_> = columns.iter().map(|column| quoted(&column.name)).collect();
    let mut statement =
        database.prepare(&format!("SELECT {} FROM {} NOT INDEXED", names.join(", "), quoted(&table.name)))?;
    let mut rows = statement.query([])?;
    let mut features = Vec::new();
    while let Some(row) = rows.next()? {
        features.push(feature(row, &columns).map_err(|reason| format!("feature {}: {reason}", features.len()))?);
    }
    Ok(features)
}

fn columns(database: &Connection, table: &Table) -> Result<Vec<Column>, Failure> {
    let query = "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE";
    if database.query_row(query, [&table.name], |row| row.get::<_, i64>(0))? == 0 {
        return Err(format!("the layer {:?} is not a table. Copy a view into one with ogr2ogr", table.name).into());
    }
    let mut statement = database.prepare("SELECT name, type, pk FROM pragma_table_info(?)")?;
    let column = |row: &Row| {
        let (name, kind, key): (String, String, i64) = row.try_into()?;
        let role = match kind.to_ascii_uppercase().as_str() {
            _ if name.eq_ignore_ascii_case(&table.geometry_column) => Role::Geometry,
            "INTEGER" if key == 1 => Role::Id,
            "BOOLEAN" => Role::Boolean,
            _ => Role::Attribute,
        };
        Ok(Column { name, role })
    };
    let columns = statement.query_map([&table.name], column)?.collect::<Result<Vec<_>, _>>()?;
    if !columns.iter().any(|column| column.role == Role::Geometry) {
        return Err(format!("the layer {:?} lacks its geometry column {:?}", table.name, table.geometry_column).into());
    }
    Ok(columns)
}

fn feature(row: &Row, columns: &[Column]) -> Result<Feature, Failure> {
    let mut feature = Feature::default();
    for (index, column) in columns.iter().enumerate() {
        match (&column.role, row.get_ref(index)?) {
            (Role::Id, value) => feature.id = Some(attribute(value)),
            (Role::Geometry, ValueRef::Null) => {}
            (Role::Geometry, value) => feature.polygons = geometry(value.as_blob().unwrap_or_default())?,
            (Role::Boolean, ValueRef::Integer(flag)) => {
                feature.properties.0.push((column.name.clone(), Attribute::Bool(flag != 0)));
            }
            (_, value) => feature.properties.0.push((column.name.clone(), attribute(value))),
        }
    }
    Ok(feature)
}

fn attribute(value: ValueRef) -> Attribute {
    match value {
        ValueRef::Null => Attribute::Null,
        ValueRef::Integer(integer) => Attribute::Integer(integer.into()),
        ValueRef::Real(real) => Attribute::Real(real),
        ValueRef::Text(text) => Attribute::Text(decode(text).into()),
        ValueRef::Blob(bytes) => Attribute::Text(bytes.iter().map(|byte| format!("{byte:02X}")).collect()),
    }
}

fn geometry(blob: &[u8]) -> Result<Vec<Polygon>, String> {
    let [b'G', b'P', _version, flags, _, _, _, _, rest @ ..] = blob else {
        return Err("its geometry lacks the GeoPackage header".into());
    };
    let envelope_bytes = match (flags >> 1) & 7 {
        0 => 0,
        1 => 32,
        2 | 3 => 48,
        4 => 64,
        kind => return Err(format!("{kind} is not a kind of envelope")),
    };
    let mut bytes = Bytes::little_endian(rest);
    bytes.take(envelope_bytes)?;
    wkb::polygons(&mut bytes)
}

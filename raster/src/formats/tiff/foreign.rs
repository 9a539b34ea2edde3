//! Names for the files that people mistake for GeoTIFFs.

/// The number of leading bytes that [`describe`] looks at.
pub(super) const SIGNATURE_LEN: u64 = 32;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x89PNG", "PNG"),
    (b"\xFF\xD8\xFF", "JPEG"),
    (b"\0\0\0\x0CjP  ", "JPEG 2000"),
    (b"\xFF\x4F\xFF\x51", "JPEG 2000"),
    (b"GIF8", "GIF"),
    (b"CDF\x01", "netCDF"),
    (b"CDF\x02", "netCDF"),
    (b"CDF\x05", "netCDF"),
    (b"\x89HDF", "HDF5 or netCDF-4"),
    (b"\x0E\x03\x13\x01", "HDF4"),
    (b"GRIB", "GRIB"),
    (b"EHFA_HEADER_TAG", "Erdas Imagine"),
    (b"NITF", "NITF"),
    (b"SQLite format 3", "GeoPackage or MBTiles"),
    (b"<VRTDataset", "VRT"),
    (b"ncols", "Esri ASCII grid"),
    (b"NCOLS", "Esri ASCII grid"),
    (b"PK\x03\x04", "ZIP"),
    (b"\x1F\x8B", "gzip"),
];

/// What a file that starts with `head` is, as the subject of "is not supported".
pub(super) fn describe(head: &[u8]) -> String {
    match SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
        Some((_, format)) => format!("this is not a TIFF file: the {format} format"),
        None => "this is not a TIFF file: its format".to_owned(),
    }
}

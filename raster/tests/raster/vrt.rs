//! The VRT files of `gdalbuildvrt`.

use tempfile::TempDir;
use treefold::Scalar;
use treefold_raster::{Raster, Result, Source, Zones};

use crate::support::server::{Reply, Server};
use crate::support::tiff::Tiff;
use crate::support::*;

fn source(file: &str, band: usize, column: i64) -> String {
    format!(
        r#"<ComplexSource resampling="nearest"><SourceFilename relativeToVRT="1">{file}</SourceFilename>
        <SourceBand>{band}</SourceBand><SourceProperties RasterXSize="3" RasterYSize="1" DataType="Byte"/>
        <SrcRect xOff="0" yOff="0" xSize="3" ySize="1"/><DstRect xOff="{column}" yOff="1e-12" xSize="3" ySize="1"/>
        <NODATA>0</NODATA></ComplexSource>"#
    )
}

fn vrt(bands: &[String]) -> String {
    let band =
        |content| format!(r#"<VRTRasterBand dataType="Byte"><ColorInterp>Gray</ColorInterp>{content}</VRTRasterBand>"#);
    format!(
        r#"<VRTDataset rasterXSize="6" rasterYSize="1">
        <SRS dataAxisToSRSAxisMapping="1,2">EPSG:32633</SRS><GeoTransform> 5.0e+02, 10, 0, 9.0e+02, 0, -10</GeoTransform>
        {}<OverviewList resampling="nearest">2</OverviewList></VRTDataset>"#,
        String::from_iter(bands.iter().map(band))
    )
}

fn both() -> String {
    vrt(&[source("a.tif", 1, 0) + &source("b.tif", 1, 1)])
}

fn tiles() -> Vec<(&'static str, Vec<u8>)> {
    let tile = |samples: [u8; 6]| Tiff::new([2, 1, 3], &samples).nodata("3").bytes();
    vec![("a.tif", tile([1, 2, 3, 11, 12, 13])), ("b.tif", tile([4, 0, 6, 14, 15, 16]))]
}

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    tiles().into_iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn open(folder: &TempDir, text: impl AsRef<[u8]>) -> Result<Raster> {
    std::fs::write(folder.path().join("all.vrt"), text).unwrap();
    Raster::open(folder.path().join("all.vrt"))
}

/// Each band, with -1 for no value.
fn pixels(raster: Result<Raster>) -> Result<Vec<Vec<i32>>> {
    let raster = raster?;
    let whole = |value: f64| if value.is_nan() { -1 } else { value as i32 };
    let mut reader = raster.reader(&[])?;
    Ok(reader
        .read(raster.grid().extent())?
        .iter()
        .map(|plane| plane.to_f64().into_iter().map(whole).collect())
        .collect())
}

const BOTH: [[i32; 6]; 1] = [[1, 4, 3, 6, -1, -1]];

#[test]
fn each_band_lays_its_own_sources_in_its_own_order() {
    let folder = folder();
    let bands = [
        source("a.tif", 1, 0) + &source("b.tif", 1, 1),
        source("b.tif", 2, 1) + &source("a.tif", 2, 0),
        source("a.tif", 2, -2) + &source("b.tif", 2, 4) + &source("missing.tif", 1, 6),
        source("b.tif", 1, 1).replace("ComplexSource", "SimpleSource").replace("<NODATA>0</NODATA>", ""),
    ];
    let expected = [BOTH[0], [11, 12, 13, 16, -1, -1], [13, -1, -1, -1, 14, 15], [-1, 4, 0, 6, -1, -1]];
    assert_eq!(pixels(open(&folder, vrt(&bands))).unwrap(), expected);
}

#[test]
fn the_place_nodata_and_scale_are_those_that_it_states() {
    let stated = "<NoDataValue>4</NoDataValue><Scale>0.5</Scale><Description>red</Description><ColorInterp>";
    let folder = folder();
    let raster = open(&folder, both().replace("<ColorInterp>", stated)).unwrap();
    let (grid, band) = (raster.grid(), raster.bands().remove(0));
    assert_eq!((grid.bounds(), grid.crs().unwrap().epsg()), (Some([500.0, 890.0, 560.0, 900.0]), Some(32633)));
    assert_eq!((band.nodata, band.scale, band.name.as_deref()), (Some(Scalar::Int(4)), 0.5, Some("red")));
    assert_eq!(summaries(&raster)[0].sum(), 10.0);
    assert_eq!(pixels(Ok(raster.with_nodata(None))).unwrap(), [[1, 4, 0, 6, -1, -1]]);
    assert!(Zones::is_raster(folder.path().join("all.vrt")));
}

#[test]
fn it_is_read_as_editors_save_it() {
    let folder = folder();
    let absolute = format!(r#""0">{}"#, folder.path().join("b.tif").display());
    for text in [
        format!("\u{feff}{}", both().replace('\n', "\r\n")),
        format!("\n <?xml version=\"1.0\"?><!-- tiles -->\n{}\n\n", both()),
        both().replace(r#""1">b.tif"#, &absolute),
    ] {
        assert_eq!(pixels(open(&folder, text)).unwrap(), BOTH);
    }
    #[cfg(unix)]
    {
        let elsewhere = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(folder.path().join("all.vrt"), elsewhere.path().join("link.vrt")).unwrap();
        assert_eq!(pixels(Raster::open(elsewhere.path().join("link.vrt"))).unwrap(), BOTH);
    }
}

#[test]
fn a_source_is_opened_only_if_a_job_needs_it() {
    let folder = folder();
    let raster = open(&folder, vrt(&[source("a.tif", 1, 0) + &source("missing.tif", 1, 3)])).unwrap();
    let source = Source::bands(&raster, &[]).unwrap();
    assert_says(&message(summaries_on(&cpu_job(), &source)), &["missing.tif"]);
    assert_eq!(summaries_on(&cpu_job(), &source.within([500.0, 890.0, 530.0, 900.0]).unwrap()).unwrap()[0].sum(), 6.0);
}

#[test]
fn a_source_that_changes_is_an_error() {
    let folder = folder();
    let raster = open(&folder, both()).unwrap();
    assert_eq!(pixels(Ok(raster.clone())).unwrap(), BOTH);
    std::fs::write(folder.path().join("b.tif"), Tiff::row(&[9u8; 3]).bytes()).unwrap();
    assert_says(&message(pixels(Ok(raster))), &["b.tif", "changed"]);
}

#[test]
fn sources_and_the_file_itself_may_be_on_a_server() {
    let folder = folder();
    let on_disk = both().replace(r#""1">a.tif"#, &format!(r#""0">{}"#, folder.path().join("a.tif").display()));
    let files = [tiles(), vec![("all.vrt", both().into_bytes()), ("disk.vrt", on_disk.into_bytes())]].concat();
    let huge = both().replace(r#"XSize="6""#, r#"XSize="3000000000""#);
    let server = Server::start([files, vec![("huge.vrt", huge.into_bytes())]].concat(), |_| Reply::Right);
    assert_eq!(pixels(Raster::open(server.url("all.vrt"))).unwrap(), BOTH);
    let refusal = message(Raster::open(server.url("huge.vrt?key=secret")));
    assert!(refusal.contains("too large") && !refusal.contains("secret"), "{refusal}");
    assert_says(&message(Raster::open(server.url("disk.vrt"))), &["disk.vrt", "a file on disk"]);

    let by_url =
        |name: &str| both().replace(r#""1">b.tif"#, &format!(r#""0">/vsicurl/{}?key=secret"#, server.url(name)));
    assert_eq!(pixels(open(&folder, by_url("b.tif"))).unwrap(), BOTH);
    for text in [by_url("missing.tif"), by_url("missing.tif").replace(r#"xOff="1""#, r#"xOff="1.5""#)] {
        let refusal = message(pixels(open(&folder, text)));
        assert!(refusal.contains("missing.tif") && !refusal.contains("secret"), "{refusal}");
    }
}

#[test]
fn whatever_would_change_a_pixel_is_refused_by_name() {
    let folder = folder();
    std::fs::write(folder.path().join("wide.tif"), Tiff::row(&[1u16; 3]).bytes()).unwrap();
    std::fs::write(folder.path().join("short.tif"), Tiff::row(&[1u8; 2]).bytes()).unwrap();
    let mask = format!("<MaskBand><VRTRasterBand>{}</VRTRasterBand></MaskBand><OverviewList", source("a.tif", 1, 0));
    for (from, to, cause) in [
        ("<VRTDataset ", r#"<VRTDataset subClass="VRTWarpedDataset" "#, "VRTWarpedDataset"),
        ("<VRTRasterBand ", r#"<VRTRasterBand subClass="VRTDerivedRasterBand" "#, "VRTDerivedRasterBand"),
        ("ComplexSource", "AveragedSource", "<AveragedSource>"),
        ("<NODATA>", "<ScaleRatio>2</ScaleRatio><NODATA>", "<ScaleRatio>"),
        ("<ColorInterp>", "<HideNoDataValue>1</HideNoDataValue><ColorInterp>", "<HideNoDataValue>"),
        ("<OverviewList", &mask, "<MaskBand>"),
        (r#"xOff="1""#, r#"xOff="1.5""#, "resampled, as b.tif is"),
        (r#"xOff="1""#, r#"xOff="1e300""#, "resampled"),
        (r#"1e-12" xSize="3""#, r#"0" xSize="6""#, "resampled, as a.tif is"),
        (r#"Band dataType="Byte""#, r#"Band dataType="Float32""#, "float32 over a source of uint8"),
        (r#"Band dataType="Byte""#, r#"Band dataType="CInt16""#, "bands of CInt16"),
        (r#"rasterXSize="6""#, r#"rasterXSize="0""#, "no size"),
        (r#"rasterXSize="6""#, r#"rasterXSize="18446744073709551615""#, "too large"),
        ("<SourceBand>1", "<SourceBand>3", "do not hold"),
        ("<SourceBand>1", "<SourceBand>mask,1", "mask,1"),
        ("b.tif", "wide.tif", "do not hold the uint8 pixels"),
        ("b.tif", "short.tif", "do not hold"),
        ("b.tif", "all.vrt", "the VRT format"),
        ("b.tif", "/vsis3/bucket/b.tif", "/vsis3/"),
        ("</VRTDataset>", "", "not valid XML"),
    ] {
        assert_says(&message(pixels(open(&folder, both().replace(from, to)))), &[cause]);
    }
}

#[test]
fn it_has_the_unit_of_its_sources_and_the_mask_beside_it() {
    let folder = folder();
    let write = |name, unit: &str| {
        let item = format!(r#"<Item name="UNITTYPE" sample="0" role="unittype">{unit}</Item>"#);
        std::fs::write(folder.path().join(name), Tiff::row(&[1u8; 3]).items(&item).bytes()).unwrap();
    };
    write("a.tif", "ft");
    std::fs::write(folder.path().join("all.vrt.msk"), Tiff::row(&[0u8, 1, 1, 1, 1, 1]).mask_of(1).bytes()).unwrap();
    assert_eq!(open(&folder, both()).unwrap().bands()[0].unit.as_deref(), Some("ft"));
    assert_eq!(pixels(open(&folder, both())).unwrap(), [[-1, 4, 1, 6, -1, -1]]);
    let converted = both().replace("<ColorInterp>", "<UnitType>m</UnitType><Scale>0.3048</Scale><ColorInterp>");
    assert_eq!(pixels(open(&folder, converted)).unwrap(), [[-1, 4, 1, 6, -1, -1]]);
    write("b.tif", "m");
    assert_says(&message(pixels(open(&folder, both()))), &["b.tif", "\"m\" is not \"ft\""]);
    write("a.tif", "");
    write("b.tif", "ft");
    let stated = both().replace("<ColorInterp>", "<UnitType>ft</UnitType><ColorInterp>");
    assert_eq!(pixels(open(&folder, stated)).unwrap(), [[-1, 1, 1, 1, -1, -1]]);
}

#[test]
fn the_mask_of_a_copy_is_read_only_if_its_source_has_it() {
    let mask = source("a.tif", 1, 0).replace("<SourceBand>1", "<SourceBand>mask,1");
    let mask = format!("<MaskBand><VRTRasterBand>{mask}</VRTRasterBand></MaskBand><OverviewList");
    let (folder, copy) = (folder(), vrt(&[source("a.tif", 1, 0)]).replace("<OverviewList", &mask));
    assert_says(&message(open(&folder, &copy)), &["<MaskBand>"]);
    std::fs::write(folder.path().join("a.tif.msk"), Tiff::row(&[1u8, 0, 1]).mask_of(2).bytes()).unwrap();
    assert_eq!(pixels(open(&folder, &copy)).unwrap(), [[1, -1, 3, -1, -1, -1]]);
    assert_says(&message(open(&folder, copy.replace(&mask, &mask.replace("a.tif", "b.tif")))), &["<MaskBand>"]);
}

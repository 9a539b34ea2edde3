//! GeoTIFF decoding for the npm package: a module of its own, so that the core stays small.

use js_sys::{Array, Object, Reflect, Uint8Array};
use treefold_raster::{BandReader, Error, Raster, Window};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    #[wasm_bindgen(js_name = makeError)]
    fn make_error(code: &str, message: &str) -> JsValue;

    #[wasm_bindgen(js_name = reportPanic)]
    fn report_panic(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| report_panic(&panic.to_string())));
}

fn failure(error: Error) -> JsValue {
    make_error(if matches!(error, Error::File { .. }) { "format" } else { "argument" }, &error.to_string())
}

fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new();
    for (name, value) in fields {
        // A new plain object takes any property.
        let _ = Reflect::set(&object, &JsValue::from_str(name), value);
    }
    object.into()
}

fn list<T: Into<JsValue>>(values: impl IntoIterator<Item = T>) -> JsValue {
    values.into_iter().map(Into::<JsValue>::into).collect::<Array>().into()
}

#[wasm_bindgen]
pub struct RasterHandle {
    raster: Raster,
    /// The band that was read last, and its reader, which keeps decoded blocks.
    last: Option<(usize, BandReader)>,
}

#[wasm_bindgen]
impl RasterHandle {
    pub fn open(name: &str, tiff: &Uint8Array) -> Result<RasterHandle, JsValue> {
        let (mut bytes, len) = (Vec::new(), tiff.length() as usize);
        let no_room = |_| make_error("out_of_memory", &format!("WebAssembly memory has no room for {len} bytes"));
        bytes.try_reserve_exact(len).map_err(no_room)?;
        bytes.resize(len, 0);
        tiff.copy_to(&mut bytes);
        Ok(RasterHandle { raster: Raster::from_bytes(name, bytes).map_err(failure)?, last: None })
    }

    pub fn describe(&self) -> JsValue {
        let (raster, grid) = (&self.raster, self.raster.grid());
        object(&[
            ("width", grid.width().into()),
            ("height", grid.height().into()),
            ("bands", raster.band_count().into()),
            ("dtype", raster.dtype().name().into()),
            ("nodata", raster.nodata().map(|value| value.to_f64()).into()),
            ("transform", grid.transform().map(|transform| list(transform.to_gdal())).unwrap_or_default()),
            ("crs", grid.crs().map(ToString::to_string).into()),
            ("warnings", list(raster.warnings())),
        ])
    }

    /// The window of this number among those that follow the stored blocks.
    pub fn window(&self, index: usize) -> Option<Vec<usize>> {
        let tiling = self.raster.tiling();
        let Window { x, y, width, height } = (index < tiling.len()).then(|| tiling.window(index))?;
        Some(vec![x, y, width, height])
    }

    pub fn read(&mut self, band: usize, x: usize, y: usize, width: usize, height: usize) -> Result<JsValue, JsValue> {
        let ends = self.raster.nodata_range();
        let nodata = ends.map(|ends| list(ends.map(|end| end.to_integer().map_or(end.to_f64().into(), JsValue::from))));
        let (_, reader) = match self.last.take().filter(|(last, _)| *last == band) {
            Some(last) => self.last.insert(last),
            None => self.last.insert((band, self.raster.reader(&[band]).map_err(failure)?)),
        };
        let plane = &reader.read(Window { x, y, width, height }).map_err(failure)?[0];
        Ok(object(&[
            ("bytes", Uint8Array::from(plane.bytes()).into()),
            ("mask", plane.mask().map(Uint8Array::from).into()),
            ("nodataRange", nodata.unwrap_or_default()),
        ]))
    }
}

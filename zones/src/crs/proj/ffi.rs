//! The calls of PROJ that this crate makes, made safe. The `proj` crate wraps only the converting of points.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null, null_mut};

use proj_sys::*;
use serde_json::Value;

use crate::geometry::Point;

/// The name under which PROJ opens the database that is built into it.
const EMBEDDED_DATABASE: &CStr = c"__embedded_proj_db__";
/// A folder that cannot exist. With no other to search, results do not depend on what a machine has installed.
const NO_FOLDER: &CStr = c"/dev/null/proj";

/// The state of PROJ. One thread uses it at a time, and objects do not outlive it.
pub struct Context {
    raw: NonNull<PJ_CONTEXT>,
    /// The first error that PROJ logged since the last was taken. It is leaked from a box, as PROJ holds its address.
    complaint: NonNull<RefCell<Option<String>>>,
}

// SAFETY: PROJ lets a context move between threads. It is not `Sync`, and objects borrow it, so they stay with it.
unsafe impl Send for Context {}

/// A system, an operation, or a part of one.
pub struct Object<'a> {
    raw: NonNull<PJ>,
    context: &'a Context,
}

#[derive(Clone, Copy)]
pub enum Category {
    Datum,
    Ellipsoid,
    PrimeMeridian,
    Operation,
}

#[derive(Clone, Copy)]
pub enum Dialect {
    Esri,
    Gdal,
    Wkt2,
}

unsafe extern "C" fn note_complaint(complaint: *mut c_void, _level: c_int, message: *const c_char) {
    // SAFETY: `Context::new` registered its `complaint`, which lives as long as the context; `message` is a C string.
    let (complaint, message) = unsafe { (&*complaint.cast::<RefCell<Option<String>>>(), copied(message)) };
    let message = message.unwrap_or_default();
    // Messages start with the name of a C function.
    let cause = message.split_once(": ").filter(|(call, _)| call.starts_with("proj_")).map(|(_, cause)| cause);
    complaint.borrow_mut().get_or_insert_with(|| cause.unwrap_or(&message).to_owned());
}

/// # Safety
/// `text` is null or a C string.
unsafe fn copied(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn c_string(text: impl ToString) -> Result<CString, String> {
    CString::new(text.to_string()).map_err(|_| "it holds a null character".to_owned())
}

impl Context {
    pub fn new() -> Result<Self, String> {
        // SAFETY: the call has no preconditions.
        let raw = NonNull::new(unsafe { proj_context_create() }).ok_or("PROJ is out of memory")?;
        let context = Self { raw, complaint: NonNull::from(Box::leak(Box::default())) };
        // SAFETY: the context is live, PROJ copies the strings, and `complaint` is freed after the context.
        let is_open = unsafe {
            proj_log_func(context.ptr(), context.complaint.as_ptr().cast(), Some(note_complaint));
            proj_log_level(context.ptr(), PJ_LOG_LEVEL_PJ_LOG_ERROR);
            proj_context_set_search_paths(context.ptr(), 1, &NO_FOLDER.as_ptr());
            proj_context_use_proj4_init_rules(context.ptr(), 1);
            proj_context_set_enable_network(context.ptr(), 0);
            proj_context_set_database_path(context.ptr(), EMBEDDED_DATABASE.as_ptr(), null(), null()) != 0
        };
        if is_open { Ok(context) } else { Err(context.take_complaint()) }
    }

    fn ptr(&self) -> *mut PJ_CONTEXT {
        self.raw.as_ptr()
    }

    fn take_complaint(&self) -> String {
        // SAFETY: it lives as long as `self`, and is only ever shared.
        unsafe { self.complaint.as_ref() }.take().unwrap_or_else(|| "PROJ gives no reason".to_owned())
    }

    /// Takes ownership of what `make` returns, which is null or a new object of this context.
    fn own(&self, make: impl FnOnce(*mut PJ_CONTEXT) -> *mut PJ) -> Result<Object<'_>, String> {
        self.take_complaint();
        let raw = NonNull::new(make(self.ptr())).ok_or_else(|| self.take_complaint())?;
        Ok(Object { raw, context: self })
    }

    /// From any text that PROJ reads.
    pub fn create(&self, text: impl ToString) -> Result<Object<'_>, String> {
        let text = c_string(text)?;
        // SAFETY: the context is live, and the text is a C string.
        self.own(|context| unsafe { proj_create(context, text.as_ptr()) })
    }

    /// The PROJJSON of an entry of the EPSG registry.
    pub fn look_up(&self, category: Category, code: u16) -> Result<Value, String> {
        let category = match category {
            Category::Datum => PJ_CATEGORY_PJ_CATEGORY_DATUM,
            Category::Ellipsoid => PJ_CATEGORY_PJ_CATEGORY_ELLIPSOID,
            Category::PrimeMeridian => PJ_CATEGORY_PJ_CATEGORY_PRIME_MERIDIAN,
            Category::Operation => PJ_CATEGORY_PJ_CATEGORY_COORDINATE_OPERATION,
        };
        let (authority, text) = (c"EPSG".as_ptr(), c_string(code)?);
        // SAFETY: the context is live, and both texts are C strings.
        let found =
            self.own(|it| unsafe { proj_create_from_database(it, authority, text.as_ptr(), category, 0, null()) });
        found.map_err(|_| format!("EPSG:{code} is not in PROJ's database"))?.to_json()
    }

    /// The metres or radians in a unit of the EPSG registry. It is 0 for a notation, such as degrees and minutes.
    pub fn unit_size(&self, code: u16) -> Result<f64, String> {
        let (authority, text, mut size) = (c"EPSG".as_ptr(), c_string(code)?, 0.0);
        // SAFETY: the context is live, both texts are C strings, and the other results may be null.
        let is_known = unsafe {
            proj_uom_get_info_from_database(self.ptr(), authority, text.as_ptr(), null_mut(), &mut size, null_mut())
                != 0
        };
        is_known.then_some(size).ok_or_else(|| format!("the unit EPSG:{code} is not in PROJ's database"))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: no object borrows the context any more, and after it nothing refers to `complaint`.
        unsafe {
            proj_context_destroy(self.ptr());
            drop(Box::from_raw(self.complaint.as_ptr()));
        }
    }
}

impl<'a> Object<'a> {
    fn ptr(&self) -> *mut PJ {
        self.raw.as_ptr()
    }

    /// Copies a text that `export` returns, which is null or belongs to the object.
    fn text(&self, export: impl FnOnce(*mut PJ_CONTEXT, *mut PJ) -> *const c_char) -> Result<String, String> {
        self.context.take_complaint();
        // SAFETY: the text is valid until the next call on the object.
        unsafe { copied(export(self.context.ptr(), self.ptr())) }.ok_or_else(|| self.context.take_complaint())
    }

    pub fn to_json(&self) -> Result<Value, String> {
        // SAFETY: the object and its context are live.
        let text = self.text(|context, object| unsafe { proj_as_projjson(context, object, null()) })?;
        serde_json::from_str(&text).map_err(|error| error.to_string())
    }

    pub fn to_wkt(&self, dialect: Dialect) -> Result<String, String> {
        let dialect = match dialect {
            Dialect::Esri => PJ_WKT_TYPE_PJ_WKT1_ESRI,
            Dialect::Gdal => PJ_WKT_TYPE_PJ_WKT1_GDAL,
            Dialect::Wkt2 => PJ_WKT_TYPE_PJ_WKT2_2019,
        };
        let options = [c"MULTILINE=NO".as_ptr(), null()];
        // SAFETY: the object and its context are live, and the options end in null.
        self.text(|context, object| unsafe { proj_as_wkt(context, object, dialect, options.as_ptr()) })
    }

    pub fn to_proj_string(&self) -> Result<String, String> {
        // SAFETY: the object and its context are live.
        self.text(|context, it| unsafe { proj_as_proj_string(context, it, PJ_PROJ_STRING_TYPE_PJ_PROJ_5, null()) })
    }

    /// The system without its height.
    pub fn flattened(&self) -> Result<Self, String> {
        // SAFETY: the object and its context are live.
        self.context.own(|context| unsafe { proj_crs_demote_to_2D(context, null(), self.ptr()) })
    }

    /// The system or operation with easting or longitude first.
    pub fn east_first(&self) -> Result<Self, String> {
        // SAFETY: the object and its context are live.
        self.context.own(|context| unsafe { proj_normalize_for_visualization(context, self.ptr()) })
    }

    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        let criterion = PJ_COMPARISON_CRITERION_PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS;
        // SAFETY: both objects and the context are live.
        unsafe { proj_is_equivalent_to_with_ctx(self.context.ptr(), self.ptr(), other.ptr(), criterion) != 0 }
    }

    /// The operations from this system to another, of which PROJ takes the best for each point.
    fn operations_to(&self, to: &Self) -> Result<Self, String> {
        let options = [c"ONLY_BEST=NO".as_ptr(), null()];
        // SAFETY: both objects and the context are live, the area may be null, and the options end in null.
        self.context
            .own(|it| unsafe { proj_create_crs_to_crs_from_pj(it, self.ptr(), to.ptr(), null_mut(), options.as_ptr()) })
    }

    /// Applies an operation.
    pub fn project(&self, point: Point) -> Option<Point> {
        self.convert(PJ_DIRECTION_PJ_FWD, point)
    }

    fn convert(&self, direction: PJ_DIRECTION, [x, y]: Point) -> Option<Point> {
        // SAFETY: the object is live, and every field of a coordinate is four numbers. Infinity is "no epoch".
        let [x, y, ..] = unsafe {
            proj_errno_reset(self.ptr());
            proj_trans(self.ptr(), direction, PJ_COORD { v: [x, y, 0.0, f64::INFINITY] }).v
        };
        (x.is_finite() && y.is_finite()).then_some([x, y])
    }

    /// Whether an operation leaves out a shift between datums because none is known.
    pub fn is_ballpark(&self) -> bool {
        // SAFETY: the object and its context are live.
        unsafe { proj_coordoperation_has_ballpark_transformation(self.context.ptr(), self.ptr()) != 0 }
    }

    /// The metres by which an operation may be off; negative if that is not known.
    pub fn accuracy(&self) -> f64 {
        // SAFETY: the object and its context are live.
        unsafe { proj_coordoperation_get_accuracy(self.context.ptr(), self.ptr()) }
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        // SAFETY: the object is owned, and its context is live.
        unsafe { proj_destroy(self.ptr()) };
    }
}

/// The operations between two systems, with a context of their own.
pub struct Transformer {
    raw: NonNull<PJ>,
    context: Context,
}

// SAFETY: the operations move together with their context, and the type is not `Sync`.
unsafe impl Send for Transformer {}

impl Transformer {
    pub fn new(source: &Value, target: &Value) -> Result<Self, String> {
        let context = Context::new()?;
        let operations = context.create(source)?.operations_to(&context.create(target)?)?.east_first()?;
        let raw = ManuallyDrop::new(operations).raw;
        Ok(Self { raw, context })
    }

    pub fn forward(&self, point: Point) -> Option<Point> {
        self.operations().project(point)
    }

    pub fn backward(&self, point: Point) -> Option<Point> {
        self.operations().convert(PJ_DIRECTION_PJ_INV, point)
    }

    fn operations(&self) -> ManuallyDrop<Object<'_>> {
        ManuallyDrop::new(Object { raw: self.raw, context: &self.context })
    }

    /// The operation that converted the last point.
    pub fn last_operation(&self) -> Option<Object<'_>> {
        // SAFETY: the operations are live, and the result is a copy in their context.
        self.context.own(|_| unsafe { proj_trans_get_last_used_operation(self.raw.as_ptr()) }).ok()
    }

    /// Whether there is just one operation, and it does nothing.
    pub fn changes_nothing(&self) -> bool {
        self.operations().to_proj_string().is_ok_and(|text| text == "+proj=noop")
    }
}

impl Drop for Transformer {
    fn drop(&mut self) {
        // SAFETY: the operations are owned, and their context is dropped after them.
        unsafe { proj_destroy(self.raw.as_ptr()) };
    }
}

//! The files beside a raster on a server.

use std::cell::Cell;

use super::beside::{LARGEST_TEXT, Name, Neighbours, SideFile, SideFileKind, too_large};
use crate::formats::tiff::xml;
use crate::storage::{Neighbour, RemoteFile};
use crate::{Problem, Result};

/// Small servers turn away more connections than this.
const MOST_AT_ONCE: usize = 5;

pub(super) struct Server<'a> {
    raster: &'a RemoteFile,
    /// Whether it has said of any name that there is no such file.
    admits_absence: Cell<bool>,
    /// Whether it has refused any name, and so has no page for every path.
    refuses: Cell<bool>,
}

impl<'a> Server<'a> {
    pub fn new(raster: &'a RemoteFile) -> Self {
        Self { raster, admits_absence: Cell::new(false), refuses: Cell::new(false) }
    }

    /// The raster's path without its extension, and the extension without its dot.
    fn stem(&self) -> (&'a str, &'a str) {
        let path = self.raster.url().path();
        path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).unwrap_or((path, ""))
    }

    fn url(&self, name: &Name) -> url::Url {
        let mut url = self.raster.url().clone();
        let start = if name.replaces_extension { self.stem().0 } else { self.raster.url().path() };
        url.set_path(&format!("{start}{}", name.ending));
        url
    }

    fn ask(&self, names: &[Name]) -> Vec<Result<Neighbour, Problem>> {
        let raster = self.raster;
        std::thread::scope(|scope| {
            let start = |url| scope.spawn(move || raster.neighbour(url, LARGEST_TEXT));
            let threads: Vec<_> = names.iter().map(|name| start(self.url(name))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

impl Neighbours for Server<'_> {
    fn find(&self, kinds: &[SideFileKind]) -> Result<Vec<SideFile>> {
        let names: Vec<_> = kinds.iter().flat_map(|kind| kind.names(self.stem().1)).collect();
        let (mut files, mut refusal, mut damage) = (Vec::new(), None, None);
        let answers = names.chunks(MOST_AT_ONCE).flat_map(|names| names.iter().zip(self.ask(names)));
        for (name, answer) in answers {
            let (kind, location) = (name.kind, String::from(self.url(name)));
            match answer.map_err(|problem| problem.of(&location))? {
                Neighbour::Absent => self.admits_absence.set(true),
                Neighbour::Refused(problem) => {
                    self.refuses.set(true);
                    refusal = refusal.or((!kind.shares_its_names()).then(|| problem.of(&location)));
                }
                Neighbour::Found { head, storage, .. } if kind.recognises(&head) => {
                    let storage = storage.ok_or_else(|| too_large().of(&location))?;
                    files.push(SideFile { kind, location, storage });
                }
                Neighbour::Found { head, .. } if kind.shares_its_names() || head.trim_ascii().is_empty() => {}
                Neighbour::Found { head, .. } if !is_web_page(&head) => {
                    damage.get_or_insert(Problem::damaged("it is not what its name says").of(&location));
                }
                Neighbour::Found { is_redirected: true, .. } => {
                    let cause = "the server redirects to a web page, such as one for logging in";
                    refusal.get_or_insert(Problem::Http(cause.to_owned()).of(&location));
                }
                // Some servers answer with a page of their own where they have no file.
                Neighbour::Found { .. } | Neighbour::Same => {}
            }
        }
        // An object store refuses a file that is missing, or that a signature was not made for, just as one that is
        // forbidden. But from a server that tells them apart, a refusal means that the file is there.
        let refusal = refusal.filter(|_| self.admits_absence.get());
        refusal.or(damage.filter(|_| self.admits_absence.get() || self.refuses.get())).map_or(Ok(files), Err)
    }
}

fn is_web_page(head: &[u8]) -> bool {
    xml::mentions(&String::from_utf8_lossy(head), &["<HTML", "<!DOCTYPE HTML"])
}

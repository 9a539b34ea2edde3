//! The files beside a raster on a server.

use std::cell::Cell;

use super::beside::{Kind, LARGEST_TEXT, Name, Neighbours, SideFile, too_large};
use crate::storage::{Neighbour, RemoteFile};
use crate::{Problem, Result};

/// Small servers turn away more connections than this.
const MOST_AT_ONCE: usize = 5;

pub(super) struct Server<'a> {
    raster: &'a RemoteFile,
    /// Whether it has said of any name that there is no such file.
    admits_absence: Cell<bool>,
}

impl<'a> Server<'a> {
    pub fn new(raster: &'a RemoteFile) -> Self {
        Self { raster, admits_absence: Cell::new(false) }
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
    fn find(&self, kinds: &[Kind]) -> Result<Vec<SideFile>> {
        let names: Vec<_> = kinds.iter().flat_map(|kind| kind.names(self.stem().1)).collect();
        let (mut files, mut refusal) = (Vec::new(), None);
        let answers = names.chunks(MOST_AT_ONCE).flat_map(|names| names.iter().zip(self.ask(names)));
        for (name, answer) in answers {
            let (kind, location) = (name.kind, String::from(self.url(name)));
            match answer.map_err(|problem| problem.of(&location))? {
                Neighbour::Absent => self.admits_absence.set(true),
                Neighbour::Refused(problem) if !kind.shares_its_names() => {
                    refusal.get_or_insert(problem.of(&location));
                }
                // Some servers answer every path with a page of their own.
                Neighbour::Found { head, storage } if kind.recognises(&head) => {
                    let storage = storage.ok_or_else(|| too_large().of(&location))?;
                    files.push(SideFile { kind, location, storage });
                }
                _ => {}
            }
        }
        // An object store refuses a file that is missing, or that a signature was not made for, just as one that is
        // forbidden. But from a server that tells them apart, a refusal means that the file is there.
        match refusal {
            Some(error) if self.admits_absence.get() => Err(error),
            _ => Ok(files),
        }
    }
}

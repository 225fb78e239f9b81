//! Collects what a test prints.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::parallel::unpoisoned;

/// The start and the end of what a test prints.
pub struct Output {
    kept: Arc<Mutex<(Vec<u8>, VecDeque<u8>)>>,
    closed: Receiver<()>,
}

impl Output {
    pub fn collect(mut pipe: io::PipeReader, bytes: usize) -> io::Result<Output> {
        let kept = Arc::new(Mutex::new((Vec::new(), VecDeque::new())));
        let (closing, closed) = mpsc::channel();
        let shared = Arc::clone(&kept);
        thread::Builder::new().spawn(move || {
            let mut chunk = [0; 16 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                let (start, end) = &mut *unpoisoned(shared.lock());
                let (for_start, rest) = chunk[..length].split_at(length.min(bytes - start.len()));
                start.extend(for_start);
                end.extend(rest);
                end.drain(..end.len().saturating_sub(bytes));
            }
            drop(closing);
        })?;
        Ok(Output { kept, closed })
    }

    /// Does not wait for ever, in case a process that we could not end holds the pipe.
    pub fn finish(self) -> String {
        let _ = self.closed.recv_timeout(Duration::from_secs(5));
        let (mut start, end) = std::mem::take(&mut *unpoisoned(self.kept.lock()));
        start.extend(end);
        String::from_utf8_lossy(&start).into_owned()
    }
}

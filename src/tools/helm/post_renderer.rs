//! Hands a post-renderer to helm, which in version 4 takes it only as a plugin.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::support::{Command, Digest, scratch, write_scratch};

pub struct PostRenderer {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// For a script in the repository: the files of its folder, on this side.
    pub neighbours: Vec<(String, PathBuf)>,
    pub command_line: String,
    pub digest: Digest,
}

impl PostRenderer {
    /// Adds the post-renderer to one run of helm. Such scripts often write files beside
    /// themselves, so each run gets its own copy of the script's folder, and works there.
    pub fn attach(&self, helm: Command, helm_major: u64) -> Result<Command> {
        let folder = scratch::folder()?;
        for (name, real) in &self.neighbours {
            write_scratch(&folder.join(name), "")?;
            std::fs::copy(real, folder.join(name))?;
        }
        let copy =
            self.program.file_name().filter(|_| !self.neighbours.is_empty()).map(|name| folder.join(name));
        let program = copy.as_ref().unwrap_or(&self.program);
        let helm =
            helm.folder(&folder).args(self.args.iter().map(|arg| format!("--post-renderer-args={arg}")));
        if helm_major < 4 {
            return Ok(helm.arg("--post-renderer").arg(program));
        }
        let plugins = scratch::folder()?;
        // Helm splits a plugin's command at spaces, but not its arguments.
        let command = if cfg!(unix) {
            json!({"command": "env", "args": [program]})
        } else {
            json!({"command": program})
        };
        let plugin = json!({
            "apiVersion": "v1", "type": "postrenderer/v1", "name": "post-renderer", "version": "1.0.0",
            "runtime": "subprocess", "runtimeConfig": {"platformCommand": [command]},
        });
        write_scratch(&plugins.join("post-renderer/plugin.yaml"), plugin.to_string())?;
        Ok(helm.env("HELM_PLUGINS", plugins).args(["--post-renderer", "post-renderer"]))
    }
}

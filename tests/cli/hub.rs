//! Pretrained models from a stand-in Hub. The hub crate's own tests cover bad transfers.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    thread,
};

use crate::lab::Lab;

/// Serves a folder as a gated model, to the token `made-up` alone.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = request[0].split(' ').nth(1).unwrap().rsplit('/').next();
            let content = fs::read(folder.join(name.unwrap())).unwrap();
            let (commit, size) = ("a".repeat(40), content.len());
            let head = if request.contains(&"authorization: Bearer made-up".into()) {
                format!(
                    "200 OK\r\nx-repo-commit: {commit}\r\netag: of-{size}\r\ncontent-length: {size}"
                )
            } else {
                "401 Unauthorized\r\nx-error-code: GatedRepo".into()
            };
            let mut answer = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").into_bytes();
            if request[0].starts_with("GET") {
                answer.extend(content);
            }
            stream.write_all(&answer).unwrap();
        }
    });
    endpoint
}

#[test]
fn a_gated_model_asks_for_a_token_and_then_serves_offline() {
    let lab = Lab::new();
    let endpoint = serve(lab.path("encoder-a"));
    let line = "run tiny.toml --until tokenize --set tokenize.encoder=lab/gated";
    let online = || {
        let mut command = lab.command(line);
        for variable in ["HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"] {
            command.env_remove(variable);
        }
        command.env("HF_ENDPOINT", &endpoint);
        command.env("HF_HOME", lab.path("home")).assert()
    };
    let refused = online().code(1);
    assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains("set HF_TOKEN"));
    lab.write("home/token", "made-up\n");
    online().success();
    lab.ok(&format!("{line} --force tokenize"));
}

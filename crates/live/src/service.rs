//! Takes signals, and serves the metrics and the health check, on a thread of its own.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

use crate::status::Status;
use crate::voice::{LastWord, Tell, Voice};
use crate::{Error, runtime, spawn};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The signals' handlers are in place once this returns.
pub fn start(tell: Tell, address: Option<SocketAddr>) -> Result<(Arc<Status>, LastWord), Error> {
    let (voice, last_word) = Voice::new(tell)?;
    let status = Arc::new(Status::new(voice));
    serve(&status, address).map(|()| (status, last_word))
}

fn serve(status: &Arc<Status>, address: Option<SocketAddr>) -> Result<(), Error> {
    let runtime = runtime()?;
    let entered = runtime.enter();
    if let Some(address) = address {
        let listener = TcpListener::bind(address).map_err(|error| Error::Listen(address, error))?;
        listener.set_nonblocking(true)?;
        status.say(format!("Serving /metrics and /health on http://{}.", listener.local_addr()?));
        let routes = Router::new().route("/metrics", get(metrics)).route("/health", get(health));
        let listener = tokio::net::TcpListener::from_std(listener)?;
        runtime.spawn(axum::serve(listener, routes.with_state(status.clone())).into_future());
    }
    #[cfg(unix)]
    {
        let (mut hang_up, status) = (signal(SignalKind::hangup())?, status.clone());
        runtime.spawn(async move {
            while hang_up.recv().await.is_some() {
                status.wants_reload.store(true, Relaxed);
            }
        });
    }
    let (stop, status) = (stop_signal()?, status.clone());
    drop(entered);
    Ok(spawn("service", move || {
        runtime.block_on(async {
            stop.await;
            status.is_stopping.store(true, Relaxed);
            std::future::pending().await
        })
    })?)
}

async fn metrics(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let text = status.figures().text().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    text.map(|text| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}

async fn health(State(status): State<Arc<Status>>) -> (StatusCode, String) {
    match status.troubles().join("\n") {
        troubles if troubles.is_empty() => (StatusCode::OK, "ok\n".into()),
        troubles => (StatusCode::SERVICE_UNAVAILABLE, troubles + "\n"),
    }
}

/// Waits for SIGINT or SIGTERM. The handlers are in place once this returns.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

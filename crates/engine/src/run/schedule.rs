//! Runs the stages as a dagrs graph.
//!
//! A dagrs edge is only a channel, and all nodes start at once. So each node waits for a message
//! from every parent and always sends one to its children. Nodes never fail in the eyes of dagrs,
//! which would merge their errors: the driver keeps each stage's outcome itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use dagrs::{
    Action, Content, DefaultNode, EnvVar, Graph, InChannels, NodeTable, OutChannels, Output,
};
use tokio::sync::{Semaphore, oneshot};

use super::driver::Driver;

pub(super) fn run_all(driver: &Arc<Driver>, selected: &[bool]) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        let permits = Arc::new(Semaphore::new(
            driver.options.side_by_side().min(selected.len()),
        ));
        let (mut graph, mut table, mut ids) = (Graph::new(), NodeTable::new(), HashMap::new());
        for (at, stage) in driver
            .pipeline
            .stages
            .iter()
            .enumerate()
            .filter(|(at, _)| selected[*at])
        {
            let action = StageAction {
                driver: Arc::clone(driver),
                permits: Arc::clone(&permits),
                at,
            };
            let id = graph.add_node(DefaultNode::with_action(
                stage.name.clone(),
                action,
                &mut table,
            ))?;
            ids.insert(at, id);
            for parent in stage.parents() {
                graph.add_edge(ids[&parent], [id])?;
            }
        }
        graph.async_start().await.context("the scheduler failed")?;
        Ok(())
    })
}

struct StageAction {
    driver: Arc<Driver>,
    permits: Arc<Semaphore>,
    at: usize,
}

#[async_trait::async_trait]
impl Action for StageAction {
    async fn run(
        &self,
        parents: &mut InChannels,
        children: &mut OutChannels,
        _: Arc<EnvVar>,
    ) -> Output {
        parents.map(drop).await;
        let permit = self.permits.acquire().await;
        // A plain thread, not one of tokio's: a kind's `facts` may start a runtime of its own.
        let (driver, at) = (Arc::clone(&self.driver), self.at);
        let (finished, wait) = oneshot::channel();
        thread::spawn(move || {
            driver.step(at);
            // The driver holds the run's lock, which must not outlive `run` in this thread.
            drop(driver);
            finished.send(())
        });
        let _ = wait.await;
        drop(permit);
        children.broadcast(Content::new(())).await;
        Output::empty()
    }
}

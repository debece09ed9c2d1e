package server

import "net/http"

func (s *Server) routes() []route {
	const (
		ok, created, accepted = http.StatusOK, http.StatusCreated, http.StatusAccepted
		offset, limit         = "offset", "limit"
	)
	return []route{
		get("/openapi.json", "This document", s.openAPI),
		get("/scenarios", "List the YAML files under the server's folder", s.listFiles, offset, limit),
		get("/scenarios/plan", "Check a scenario and describe what it would run", s.planScenario, "path"),

		get("/experiments", "List runs, newest first, from their manifests alone", s.listExperiments, "scenario", "protocol", offset, limit),
		post("/experiments", accepted, "Start a scenario", s.startExperiment),
		get("/experiments/{id}", "A run's status and progress", s.getExperiment),
		post("/experiments/{id}/stop", ok, "Stop a run that this server is running, and wait for that", s.stopExperiment),
		post("/experiments/{id}/resume", accepted, "Go on with a stopped or interrupted run", s.resumeExperiment),
		post("/experiments/{id}/replay", accepted, "Repeat a run offline, as a new run with labels", s.replayExperiment),
		post("/experiments/{id}/branch", accepted, "Start a run that repeats a fork up to a call, or moves a case to another model at a step", s.branchExperiment),
		get("/experiments/{id}/rerun", "What has changed in a run's scenario, and the request that runs it again on the run's answers", s.planRerun),
		get("/experiments/{id}/blame/plan", "The budget of a search for the call that lost a fork; it spends nothing", s.planBlame, "variant", "case", "trial"),
		post("/experiments/{id}/blame", accepted, "Start that search, as a run of its own", s.startBlame),
		get("/experiments/{id}/blame", "What `blame --format json` gives, from the run of a search", s.getBlame),
		post("/experiments/{id}/snapshots", created, "Save a fork of a run as a snapshot", s.saveFork),
		get("/experiments/{id}/report", "What `report --format json` gives, and what the pages add to it", s.getReport, "by"),
		get("/experiments/{id}/report.html", "The report as one HTML file", s.getReportFile, "by").as("text/html"),
		get("/experiments/{id}/cases", "The cases, each with the results of its forks by variant and trial", s.listCases, "search", "filter", offset, limit),
		get("/experiments/{id}/fork", "One fork's steps, events, calls and expectations", s.getFork, "variant", "case", "trial"),
		get("/experiments/{id}/exchange", "The request and response of a fork's call, by its seq", s.getExchange, "variant", "case", "trial", "call"),
		get("/experiments/{id}/reviews", "The run's sample for review, with the verdicts so far", s.getSample),
		post("/experiments/{id}/reviews", ok, "Draw the sample, or enlarge it", s.drawSample),
		get("/experiments/{id}/reviews/{key}", "A fork of the sample, without its variant or its grade", s.getBlindFork),
		post("/experiments/{id}/reviews/{key}", ok, "Give a verdict on that fork, or withdraw it", s.reviewFork),
		get("/experiments/{id}/export", "A run's manifest and report, and a page of its forks with their archives", s.exportExperiment, offset, limit),

		get("/minds", "List the stored minds", s.listMinds, offset, limit),
		post("/minds", created, "Create a mind", s.createMind),
		post("/minds/import-archive", created, "Import the archive in the body as a new mind", s.importMind, "name", "settings", "models", "model"),
		get("/mind-files", "The files that can set up a mind that is created, imported or forked from a snapshot", s.listMindFiles, "how", "snapshot"),
		get("/minds/{mind}", "A mind and its settings", s.getMind),
		get("/minds/{mind}/state", "The rows of a mind's state", s.listState, "kind", "search", offset, limit),
		get("/minds/{mind}/history", "A mind's commits, oldest first, with their events", s.listHistory, offset, limit),
		get("/minds/{mind}/receipts", "The commits of a mind's self-state with their receipts, newest first", s.listReceipts, offset, limit),
		get("/minds/{mind}/attempts", "The sends that changed nothing", s.listAttempts, offset, limit),
		get("/minds/{mind}/verify", "Check every commit of a mind", s.verifyMind),
		post("/minds/{mind}/stimuli", created, "Send a stimulus, and with it a grant", s.sendStimulus),
		get("/minds/{mind}/export", "A mind's archive", s.exportMind),
		get("/minds/{mind}/compare/{other}", "Compare two minds; the page is of the rows that differ", s.compareMinds, offset, limit),
		get("/minds/{mind}/snapshots", "List a mind's snapshots", s.listSnapshots, offset, limit),
		post("/minds/{mind}/snapshots", created, "Take a snapshot", s.takeSnapshot),
		get("/minds/{mind}/replays", "List a mind's replays, newest first", s.listReplays, offset, limit),
		post("/minds/{mind}/replays", created, "Replay a mind's stimuli in a sandbox", s.replayMind),
		get("/replays/{id}", "A replay with its labels", s.getReplay),

		get("/snapshots", "List every snapshot", s.listSnapshots, offset, limit),
		get("/snapshots/{id}", "A snapshot, by its name", s.getSnapshot),
		get("/snapshots/{id}/archive", "A snapshot's archive", s.exportSnapshot),
		post("/snapshots/{id}/fork", created, "Start a new mind from a snapshot", s.forkSnapshot),

		get("/research/measures", "The tables, views and measures, with their definitions", s.listMeasures, offset, limit),
		post("/query", ok, "Run one SELECT over the results of runs", s.query, offset, limit),
	}
}

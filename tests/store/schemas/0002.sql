BEGIN TRANSACTION;
CREATE TABLE accounts (
	"key" INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	CONSTRAINT pk_accounts PRIMARY KEY ("key")
);
INSERT INTO "accounts" VALUES(-8713026373479940101,'{"agent_id":"coder","tally":{"open":[{"at":"2026-03-01T12:00:00Z","agent_id":"coder","model":"house-model","spent":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}}],"settled":[],"ahead":{"input":0,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"stated_at":null,"stated_cost":0.0},"shares":null,"bookmarks":[]}');
CREATE TABLE agent_console_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT agent_console_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "agent_console_schema" VALUES('0002');
CREATE TABLE agents (
	"key" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	host VARCHAR NOT NULL, 
	role VARCHAR, 
	last_exit VARCHAR, 
	setback VARCHAR, 
	incident_id VARCHAR, 
	session_id VARCHAR, 
	doing VARCHAR, 
	last_error VARCHAR, 
	revision BIGINT NOT NULL, 
	signs BIGINT NOT NULL, 
	first_seen DATETIME NOT NULL, 
	start_at DATETIME, 
	stopped_at DATETIME, 
	crashed_at DATETIME, 
	last_life_at DATETIME, 
	quiet_since DATETIME, 
	activity_since DATETIME, 
	resets_at DATETIME, 
	tags TEXT NOT NULL, 
	setup TEXT, 
	observation TEXT, 
	run TEXT, 
	crash_times TEXT NOT NULL, 
	diagnosis TEXT, 
	provider_waited TEXT, 
	suspension TEXT, 
	hold TEXT, 
	pause TEXT, 
	resume TEXT, 
	auto_resumes TEXT NOT NULL, 
	probation TEXT, 
	last_move TEXT, 
	activity TEXT, 
	vitals TEXT, 
	calls TEXT NOT NULL, 
	usage TEXT, 
	claim TEXT, 
	question TEXT, 
	has_reported BOOLEAN NOT NULL, 
	offers_reviews BOOLEAN NOT NULL, 
	gone BOOLEAN NOT NULL, 
	awaits_permission BOOLEAN NOT NULL, 
	wait_noticed BOOLEAN NOT NULL, 
	failing BOOLEAN NOT NULL, 
	hooked BOOLEAN NOT NULL, 
	resumes INTEGER NOT NULL, 
	crashes INTEGER NOT NULL, kind TEXT, early_exits TEXT, session TEXT, headway TEXT, runner_memo VARCHAR, 
	CONSTRAINT pk_agents PRIMARY KEY ("key")
);
INSERT INTO "agents" VALUES('writer-1','writer-1','build-1','writer',NULL,NULL,NULL,NULL,NULL,NULL,2,1,'2026-03-01 12:06:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,NULL,'[]',NULL,'{"flagged":false,"settled_until":null,"last_tail":null,"spare_tail":null}',NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]',NULL,'{"task_id":"TASK-001","title":"Do the work","since":"2026-03-01T12:00:00Z","locked":true}',NULL,0,0,0,0,0,0,0,0,0,'observed',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('builder-1','builder-1','build-1','builder',NULL,NULL,'INC-1',NULL,NULL,NULL,2,0,'2026-03-01 12:06:00.000000',NULL,NULL,'2026-03-01 11:59:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,'{"flagged":false,"settled_until":null,"last_tail":"992d0863efb631ad","spare_tail":null}',NULL,'["2026-03-01T11:57:00Z","2026-03-01T11:58:00Z","2026-03-01T11:59:00Z"]','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}',NULL,'{"reason":"crash_loop","since":"2026-03-01T11:59:00Z","until":null}',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,0,0,0,0,0,0,0,0,3,'observed',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('critic','critic','build-1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,4,1,'2026-03-01 12:05:00.000000',NULL,NULL,NULL,'2026-03-01 12:05:00.000000','2026-03-01 12:05:00.000000','2026-03-01 12:05:00.000000',NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,'idle','{"at":"2026-03-01T12:05:00Z","coherence":0.9,"risk":0.1,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('coder','coder','build-1',NULL,NULL,NULL,NULL,NULL,'Bash make',NULL,4,2,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,'working','{"at":"2026-03-01T12:00:00Z","coherence":1.0,"risk":0.0,"void_active":false,"derived":true}','[{"key":"656ba06d2539","failed":false,"polling":false,"result":"0a5c5e260fc1","repeats":0,"summary":"Bash make","outcome":"ok"}]','{"tokens":8589934592,"cost":null,"messages":[["m1",8589934592]],"session":null,"session_cost":0.0,"forgiven_tokens":0,"forgiven_cost":0.0,"spending":{"day_ends_at":"2026-03-02T00:00:00Z","models":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"models_today":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"total":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"today":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"unpriced_models":["house-model"],"uncounted_models":["house-model"],"recent":[["2026-03-01T12:00:00Z",0.0]],"forgiven_today":0.0,"warned":false},"headroom":null,"conversation":null}',NULL,NULL,1,0,0,0,0,0,1,0,0,'reporting',NULL,NULL,'{"at":"2026-03-01T12:00:00Z","failure_rate":0.0,"repeat_rate":0.0,"stall":null,"alarm":null,"calls_since_alarm":0}',NULL);
INSERT INTO "agents" VALUES('cured','cured','build-1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,11,1,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:07:00.000000','2026-03-01 12:07:00.000000',NULL,'["sql"]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,'{"at":"2026-03-01T12:07:00Z","by":"monitor","signs":1,"why":"the verdict of REV-2"}','[]','{"session_id":"REV-2","conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"since":"2026-03-01T12:07:00Z","until":"2026-03-01T13:07:00Z","breach":null}',NULL,NULL,'{"at":"2026-03-01T12:00:00Z","coherence":0.35,"risk":0.65,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,1,0,'reporting',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('stuck','stuck','build-1',NULL,NULL,NULL,NULL,'REV-3',NULL,NULL,13,1,'2026-03-01 12:03:00.000000',NULL,NULL,NULL,'2026-03-01 12:03:00.000000','2026-03-01 12:03:00.000000',NULL,NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,'{"reason":"critical_margin_timeout","since":"2026-03-01T12:09:00Z","until":null}',NULL,NULL,'[]',NULL,NULL,NULL,'{"at":"2026-03-01T12:03:00Z","coherence":0.3,"risk":0.7,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('blocked','blocked','build-1',NULL,NULL,NULL,'INC-2',NULL,NULL,NULL,20,1,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,NULL,'["sql"]',NULL,NULL,NULL,'[]','{"category":"task","cause":"it was lost","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":[],"provider_limit":false,"source":"operator","changes":[],"override":{"actor":"root","at":"2026-03-01T12:09:00Z","found":{"category":"task","cause":"too much at once","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":["Read the review: agent-console review show REV-1"],"provider_limit":false,"source":"rule","changes":[],"override":null}}}',NULL,'{"reason":"verdict","since":"2026-03-01T12:07:00Z","until":null}',NULL,NULL,NULL,'[]',NULL,NULL,NULL,'{"at":"2026-03-01T12:00:00Z","coherence":0.35,"risk":0.65,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL,NULL);
INSERT INTO "agents" VALUES('worker-1','worker-1','build-2',NULL,NULL,NULL,NULL,NULL,NULL,NULL,23,0,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[]','{"launch":"0123456789abcdef","runner":{"kind":"process","settings":[]},"restart":"on-failure","has_review_command":false,"resume_command":[],"policy":null,"sets_activity_timeout":false,"schedule":null,"replica_of":null,"warnings":[],"command":null,"max_memory":null,"selected_by":null}',NULL,'{"id":"run-1","launch":"0123456789abcdef","asked_at":"2026-03-01T12:00:00Z","runner":{"kind":"process","settings":[]},"started_at":"2026-03-01T12:00:00Z","pid":4242,"stopping":false,"lost":null,"caveat":null,"fault":null,"began_outside":false,"unwell":null,"unwell_since":null,"summary":null}','[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]','{"tokens":8589934592,"cost":1.5,"messages":[],"session":null,"session_cost":0.0,"forgiven_tokens":0,"forgiven_cost":0.0,"spending":null,"headroom":null,"conversation":null}',NULL,NULL,0,0,0,0,0,0,0,0,0,'supervised',NULL,NULL,NULL,NULL);
CREATE TABLE calls (
	"key" INTEGER NOT NULL, 
	input BIGINT NOT NULL, 
	output BIGINT NOT NULL, 
	cache_read BIGINT NOT NULL, 
	cache_write BIGINT NOT NULL, 
	cache_write_1h BIGINT NOT NULL, 
	account BIGINT NOT NULL, 
	day INTEGER NOT NULL, 
	CONSTRAINT pk_calls PRIMARY KEY ("key")
);
INSERT INTO "calls" VALUES(-3453878437273640128,8589934592,0,0,0,0,-8713026373479940101,739676);
CREATE TABLE corrections (
	number INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	actor VARCHAR NOT NULL, 
	incident_id VARCHAR NOT NULL, 
	evidence VARCHAR, 
	category TEXT NOT NULL, 
	cause VARCHAR, 
	fixes TEXT NOT NULL, 
	CONSTRAINT pk_corrections PRIMARY KEY (number)
);
INSERT INTO "corrections" VALUES(1,'INC-2','2026-03-01 12:09:00.000000','root','INC-2','silent for 6m at risk 0.65, coherence 0.35','task','it was lost','[]');
CREATE TABLE crashes (
	number INTEGER NOT NULL, 
	source VARCHAR NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	log_tail VARCHAR NOT NULL, 
	task_id VARCHAR, 
	at DATETIME NOT NULL, 
	diagnosis TEXT NOT NULL, 
	counted BOOLEAN NOT NULL, 
	CONSTRAINT pk_crashes PRIMARY KEY (number)
);
INSERT INTO "crashes" VALUES(1,'crash:builder-1:1772366220','builder-1','recorded as container_dead','starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.
',NULL,'2026-03-01 11:57:00.000000','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}',1);
INSERT INTO "crashes" VALUES(2,'crash:builder-1:1772366280','builder-1','recorded as container_dead','starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.
',NULL,'2026-03-01 11:58:00.000000','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}',1);
INSERT INTO "crashes" VALUES(3,'crash:builder-1:1772366340','builder-1','recorded as container_dead','starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.
',NULL,'2026-03-01 11:59:00.000000','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}',1);
CREATE TABLE events (
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	kind VARCHAR NOT NULL, 
	agent_id VARCHAR, 
	actor VARCHAR NOT NULL, 
	summary VARCHAR NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (number)
);
INSERT INTO "events" VALUES(1,'2026-03-01 12:06:00.000000','crashed','builder-1','workspace','crashed at 2026-03-01 11:57:00 UTC: OPENAI_API_KEY is not set');
INSERT INTO "events" VALUES(2,'2026-03-01 12:06:00.000000','crashed','builder-1','workspace','crashed at 2026-03-01 11:58:00 UTC: OPENAI_API_KEY is not set');
INSERT INTO "events" VALUES(3,'2026-03-01 12:06:00.000000','crashed','builder-1','workspace','crashed at 2026-03-01 11:59:00 UTC: OPENAI_API_KEY is not set');
INSERT INTO "events" VALUES(4,'2026-03-01 12:06:00.000000','suspended','builder-1','workspace','suspended after 3 crashes (INC-1): OPENAI_API_KEY is not set');
INSERT INTO "events" VALUES(5,'2026-03-01 12:06:00.000000','registered','cured','cured','reported for the first time');
INSERT INTO "events" VALUES(6,'2026-03-01 12:06:00.000000','registered','critic','critic','reported for the first time');
INSERT INTO "events" VALUES(7,'2026-03-01 12:06:00.000000','registered','blocked','blocked','reported for the first time');
INSERT INTO "events" VALUES(8,'2026-03-01 12:06:00.000000','registered','coder','coder','reported for the first time');
INSERT INTO "events" VALUES(9,'2026-03-01 12:06:00.000000','registered','stuck','stuck','reported for the first time');
INSERT INTO "events" VALUES(10,'2026-03-01 12:06:00.000000','dialectic_triggered','blocked','monitor','opened REV-1, reviewer critic: silent for 6m at risk 0.65, coherence 0.35');
INSERT INTO "events" VALUES(11,'2026-03-01 12:06:00.000000','dialectic_triggered','cured','monitor','opened REV-2, escalated, as no reviewer was eligible when it opened: silent for 6m at risk 0.65, coherence 0.35');
INSERT INTO "events" VALUES(12,'2026-03-01 12:06:00.000000','report','builder-1','workspace','new report: Incident report: Agent builder-1 keeps crashing');
INSERT INTO "events" VALUES(13,'2026-03-01 12:07:00.000000','verdict','cured','root','verdict in REV-2: resume; too much at once; max_risk 0.5');
INSERT INTO "events" VALUES(14,'2026-03-01 12:07:00.000000','verdict','blocked','root','verdict in REV-1: block; too much at once; max_risk 0.5');
INSERT INTO "events" VALUES(15,'2026-03-01 12:07:00.000000','suspended','blocked','root','suspended by a verdict (INC-2): too much at once');
INSERT INTO "events" VALUES(16,'2026-03-01 12:09:00.000000','dialectic_triggered','stuck','monitor','opened REV-3, reviewer critic: silent for 6m at risk 0.70, coherence 0.30');
INSERT INTO "events" VALUES(17,'2026-03-01 12:09:00.000000','resolution','blocked','workspace','new resolution: Review REV-1: blocked');
INSERT INTO "events" VALUES(18,'2026-03-01 12:09:00.000000','resolution','cured','workspace','new resolution: Review REV-2: cured');
INSERT INTO "events" VALUES(19,'2026-03-01 12:09:00.000000','task',NULL,'workspace','TASK-004 is blocked: [System fault] Agent blocked was blocked by a review - operator action needed');
INSERT INTO "events" VALUES(20,'2026-03-01 12:09:00.000000','report','blocked','workspace','new report: Incident report: Agent blocked was blocked by a review');
INSERT INTO "events" VALUES(21,'2026-03-01 12:09:00.000000','correct','blocked','root','corrected INC-2 to “it was lost”');
CREATE TABLE files (
	"key" VARCHAR NOT NULL, 
	host VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	signature VARCHAR NOT NULL, 
	problem VARCHAR, 
	revision BIGINT NOT NULL, 
	entry TEXT, 
	problem_until DATETIME, 
	gone BOOLEAN NOT NULL, 
	CONSTRAINT pk_files PRIMARY KEY ("key")
);
INSERT INTO "files" VALUES('build-1
current_tasks/manual/TASK-001.md','build-1','current_tasks/manual/TASK-001.md','1798277503797945364:116:2598702:33188:1798277503797945364',NULL,2,'{"agent_id":"writer-1","at":"2026-03-01T12:00:00Z","task_id":"TASK-001","title":"Do the work","role":null,"kind":"lock"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/blocked/TASK-003.md','build-1','tasks/blocked/TASK-003.md','1798277503798349590:788:2598706:33188:1798277503798349590',NULL,2,'{"id":"TASK-003","title":"[系统故障] Agent builder-1 反复崩溃 - 需要用户介入","status":"blocked","role":"assistant","priority":1,"dependencies":[],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":"builder-1","incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/claimed/TASK-001.md','build-1','tasks/claimed/TASK-001.md','1798277503797664488:99:2598699:33188:1798277503797664488',NULL,2,'{"id":"TASK-001","title":"Do the work","status":"claimed","role":"implementer","priority":1,"dependencies":[],"agent_id":"writer-1","claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/needs_input/TASK-002.md','build-1','tasks/needs_input/TASK-002.md','1798277503798131292:105:2598704:33188:1798277503798131292',NULL,2,'{"id":"TASK-002","title":"Do the work","status":"needs_input","role":"implementer","priority":1,"dependencies":["TASK-001"],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/cured/inbox.jsonl','build-1','.agent-console/mailboxes/cured/inbox.jsonl','',NULL,4,'{"generation":"[\"2598712:105:1798277503803140107\",0,\"90fa1ce579c3\",false,null]","offset":105,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/critic/inbox.jsonl','build-1','.agent-console/mailboxes/critic/inbox.jsonl','',NULL,4,'{"generation":"[\"2598716:121:1798277503803671171\",0,\"8002c0408eb6\",false,null]","offset":121,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/blocked/inbox.jsonl','build-1','.agent-console/mailboxes/blocked/inbox.jsonl','',NULL,4,'{"generation":"[\"2598714:105:1798277503803472409\",0,\"90fa1ce579c3\",false,null]","offset":105,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/coder/inbox.jsonl','build-1','.agent-console/mailboxes/coder/inbox.jsonl','',NULL,4,'{"generation":"[\"2598710:245:1798277503798816594\",0,\"d6beddf062a5\",false,null]","offset":245,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/stuck/inbox.jsonl','build-1','.agent-console/mailboxes/stuck/inbox.jsonl','',NULL,6,'{"generation":"[\"2598718:86:1798277503803851018\",0,\"270906944e6d\",false,null]","offset":86,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/incidents/INCIDENT-20260301T115900Z.md','build-1','decisions/incidents/INCIDENT-20260301T115900Z.md','1798277505924850004:990:2598738:33152:1798277505924850004',NULL,9,'{"kind":"report","id":"INCIDENT-20260301T115900Z","title":"Incident report: Agent builder-1 keeps crashing","at":"2026-03-01T11:59:00Z","is_open":false,"agent_id":"builder-1","task_id":null,"incident_id":"INC-1"}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/reviews/REV-1-20260301T120600Z.md','build-1','decisions/reviews/REV-1-20260301T120600Z.md','1798277506923231401:400:2598741:33152:1798277506930339420',NULL,18,'{"kind":"resolution","id":"REV-1-20260301T120600Z","title":"Review REV-1: blocked","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"blocked","task_id":null,"incident_id":null}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/reviews/REV-2-20260301T120600Z.md','build-1','decisions/reviews/REV-2-20260301T120600Z.md','1798277506950655032:398:2598743:33152:1798277506950655032',NULL,18,'{"kind":"resolution","id":"REV-2-20260301T120600Z","title":"Review REV-2: cured","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"cured","task_id":null,"incident_id":null}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/blocked/TASK-004.md','build-1','tasks/blocked/TASK-004.md','1798277506956805153:744:2598744:33188:1798277506956805153',NULL,18,'{"id":"TASK-004","title":"[System fault] Agent blocked was blocked by a review - operator action needed","status":"blocked","role":"assistant","priority":0,"dependencies":[],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":"INC-2","kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/incidents/INCIDENT-20260301T120700Z.md','build-1','decisions/incidents/INCIDENT-20260301T120700Z.md','1798277507214304127:878:2598749:33152:1798277507214339406',NULL,22,'{"kind":"report","id":"INCIDENT-20260301T120700Z","title":"Incident report: Agent blocked was blocked by a review","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"blocked","task_id":null,"incident_id":"INC-2"}',NULL,0);
CREATE TABLE fleet (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	home VARCHAR, history_from BIGINT, versioned BIGINT, 
	CONSTRAINT pk_fleet PRIMARY KEY (id)
);
INSERT INTO "fleet" VALUES(1,23,'build-1',1772366760000000,23);
CREATE TABLE hosts (
	"key" VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	config_signature VARCHAR, 
	problem VARCHAR, 
	revision BIGINT NOT NULL, 
	policy TEXT NOT NULL, 
	language TEXT NOT NULL, 
	resume_command TEXT NOT NULL, 
	request TEXT, 
	notifies BOOLEAN NOT NULL, 
	scanned BOOLEAN NOT NULL, 
	silence_noticed BOOLEAN NOT NULL, 
	monitor_pid INTEGER, 
	last_pass_at DATETIME, 
	last_acted_at DATETIME, selection_problems TEXT, discovers BOOLEAN, workspace VARCHAR, monitor_schema VARCHAR, prices TEXT, spending TEXT, brake TEXT, fleet_budget FLOAT, 
	CONSTRAINT pk_hosts PRIMARY KEY ("key")
);
INSERT INTO "hosts" VALUES('build-1','build-1','absent',NULL,19,'{"crash_limit":3,"crash_window":"PT30M","stable_after":"PT10S","resume_timeout":"PT2M30S","stop_timeout":"PT10S","stop_signal":"SIGTERM","stop_scope":"all","restart_delay":null,"provider_wait_limit":"PT6H","remind_after":"PT4H","archive_after":"P30D","min_coherence":0.4,"max_risk":0.6,"critical_margin_timeout":"PT5M","tight_margin_timeout":"PT15M","activity_timeout":"PT30M","on_silence":"review","claim_timeout":"PT3H20M","waiting_notice_after":"PT5M","loop_repeats":5,"on_stall":"warn","auto_resume_limit":2,"thesis_timeout":"PT2M","reviewer_timeout":"PT30M","review_timeout":"PT6H","review_rounds":5,"collusion_window":"P1D","probation":"PT1H","token_budget":null,"cost_budget":null,"daily_budget":null}','en','[]',NULL,0,1,0,NULL,'2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',NULL,1,'/tmp/tmpxefd2c6v','0002','[]','{"day_ends_at":"2026-03-02T00:00:00Z","models":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"models_today":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"total":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"today":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"unpriced_models":["house-model"],"uncounted_models":["house-model"],"recent":[["2026-03-01T12:00:00Z",0.0]],"forgiven_today":0.0,"warned":false}',NULL,NULL);
INSERT INTO "hosts" VALUES('build-2','build-2',NULL,NULL,23,'{"crash_limit":3,"crash_window":"PT30M","stable_after":"PT10S","resume_timeout":"PT2M30S","stop_timeout":"PT10S","stop_signal":"SIGTERM","stop_scope":"all","restart_delay":null,"provider_wait_limit":"PT6H","remind_after":"PT4H","archive_after":"P30D","min_coherence":0.4,"max_risk":0.6,"critical_margin_timeout":"PT5M","tight_margin_timeout":"PT15M","activity_timeout":"PT30M","on_silence":"review","claim_timeout":"PT3H20M","waiting_notice_after":"PT5M","loop_repeats":5,"on_stall":"warn","auto_resume_limit":2,"thesis_timeout":"PT2M","reviewer_timeout":"PT30M","review_timeout":"PT6H","review_rounds":5,"collusion_window":"P1D","probation":"PT1H","token_budget":null,"cost_budget":null,"daily_budget":null}','en','[]',NULL,0,0,0,4241,'2026-03-01 12:09:00.000000',NULL,NULL,NULL,NULL,'0002',NULL,NULL,NULL,NULL);
CREATE TABLE incidents (
	"key" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	host VARCHAR NOT NULL, 
	report VARCHAR, 
	task VARCHAR, 
	acknowledged_by VARCHAR, 
	outcome VARCHAR, 
	revision BIGINT NOT NULL, 
	reason TEXT NOT NULL, 
	diagnosis TEXT NOT NULL, 
	status TEXT NOT NULL, 
	blocks TEXT NOT NULL, 
	opened_at DATETIME NOT NULL, 
	noticed_at DATETIME, 
	closed_at DATETIME, 
	crash_count INTEGER NOT NULL, 
	filed BOOLEAN NOT NULL, 
	recovered BOOLEAN NOT NULL, 
	wound_up BOOLEAN NOT NULL, 
	archived BOOLEAN NOT NULL, outage VARCHAR, exchanges TEXT, 
	CONSTRAINT pk_incidents PRIMARY KEY ("key")
);
INSERT INTO "incidents" VALUES('INC-1','INC-1','builder-1','build-1','decisions/incidents/INCIDENT-20260301T115900Z.md',NULL,NULL,NULL,8,'crash_loop','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}','open','[]','2026-03-01 11:59:00.000000',NULL,NULL,3,1,0,0,0,'OUT-1',NULL);
INSERT INTO "incidents" VALUES('INC-2','INC-2','blocked','build-1','decisions/incidents/INCIDENT-20260301T120700Z.md','tasks/blocked/TASK-004.md',NULL,NULL,20,'verdict','{"category":"task","cause":"it was lost","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":[],"provider_limit":false,"source":"operator","changes":[],"override":{"actor":"root","at":"2026-03-01T12:09:00Z","found":{"category":"task","cause":"too much at once","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":["Read the review: agent-console review show REV-1"],"provider_limit":false,"source":"rule","changes":[],"override":null}}}','open','[]','2026-03-01 12:07:00.000000',NULL,NULL,0,1,0,0,0,'OUT-2',NULL);
CREATE TABLE jobs (
	"key" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	host VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	title VARCHAR, 
	error VARCHAR, 
	awaits VARCHAR, 
	revision BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	attempts INTEGER NOT NULL, 
	gone BOOLEAN NOT NULL, 
	CONSTRAINT pk_jobs PRIMARY KEY ("key")
);
INSERT INTO "jobs" VALUES('0fd0366a4c7f44fc','0fd0366a4c7f44fc','build-1','INC-1','monitor','',NULL,NULL,NULL,8,'write_report','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000',0,1);
INSERT INTO "jobs" VALUES('423dbc4abbcbf8f0','423dbc4abbcbf8f0','build-1','REV-1','monitor','',NULL,NULL,NULL,14,'write_resolution','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('6a6e5b10fc44de38','6a6e5b10fc44de38','build-1','INC-2','monitor','',NULL,NULL,NULL,15,'write_report','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('d6a12e41e2399004','d6a12e41e2399004','build-1','REV-2','monitor','',NULL,NULL,NULL,16,'write_resolution','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('e2e684f523717338','e2e684f523717338','build-1','INC-2','monitor','',NULL,NULL,NULL,17,'write_task','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('dc51597667d4dcb3','dc51597667d4dcb3','build-1','INC-2','root','## Updated diagnosis

**Time**: 2026-03-01T12:09:00+00:00

**Category**: task

**Cause**: it was lost

**Source**: corrected by root, 2026-03-01 12:09 UTC

**Evidence**: `silent for 6m at risk 0.65, coherence 0.35`
',NULL,NULL,NULL,21,'add_to_report','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('job-1','job-1','build-2','TASK-002','ann','use the draft',NULL,NULL,NULL,23,'reply','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,0);
CREATE TABLE messages (
	number INTEGER NOT NULL, 
	session_id VARCHAR NOT NULL, 
	author VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	phase TEXT NOT NULL, 
	argument TEXT NOT NULL, 
	drafted BOOLEAN NOT NULL, 
	CONSTRAINT pk_messages PRIMARY KEY (number)
);
INSERT INTO "messages" VALUES(1,'REV-2','operator','2026-03-01 12:07:00.000000','synthesis','{"root_cause":"too much at once","reasoning":null,"concerns":[],"conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"verdict":"resume"}',0);
INSERT INTO "messages" VALUES(2,'REV-1','operator','2026-03-01 12:07:00.000000','synthesis','{"root_cause":"too much at once","reasoning":null,"concerns":[],"conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"verdict":"block"}',0);
CREATE TABLE notes (
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	summary VARCHAR NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	topic VARCHAR NOT NULL, 
	session_id VARCHAR, 
	incident_id VARCHAR, 
	tags TEXT NOT NULL, 
	is_fix BOOLEAN NOT NULL, 
	CONSTRAINT pk_notes PRIMARY KEY (number)
);
INSERT INTO "notes" VALUES(1,'2026-03-01 12:06:00.000000','Suspended builder-1 after 3 crashes (config: OPENAI_API_KEY is not set)','builder-1','OPENAI_API_KEY is not set',NULL,'INC-1','["suspension","crash-loop","config"]',0);
INSERT INTO "notes" VALUES(2,'2026-03-01 12:06:00.000000','Triggered dialectic for stuck agent blocked... (Reason: critical_margin_timeout, Reviewer: critic...)','blocked','critical_margin_timeout','REV-1',NULL,'["dialectic-trigger","stuck-agent","unsafe-recovery"]',0);
INSERT INTO "notes" VALUES(3,'2026-03-01 12:06:00.000000','Triggered dialectic for stuck agent cured... (Reason: critical_margin_timeout, Reviewer: none...)','cured','critical_margin_timeout','REV-2',NULL,'["dialectic-trigger","stuck-agent","unsafe-recovery"]',0);
INSERT INTO "notes" VALUES(4,'2026-03-01 12:07:00.000000','REV-2 on cured, by operator: resume; too much at once; max_risk 0.5','cured','critical_margin_timeout','REV-2',NULL,'["dialectic-resolution","verdict-resume"]',1);
INSERT INTO "notes" VALUES(5,'2026-03-01 12:07:00.000000','REV-1 on blocked, by operator: block; too much at once; max_risk 0.5','blocked','critical_margin_timeout','REV-1',NULL,'["dialectic-resolution","verdict-block"]',1);
INSERT INTO "notes" VALUES(6,'2026-03-01 12:07:00.000000','Suspended blocked by a verdict (task: too much at once)','blocked','too much at once',NULL,'INC-2','["suspension","verdict","task"]',0);
INSERT INTO "notes" VALUES(7,'2026-03-01 12:09:00.000000','Triggered dialectic for stuck agent stuck... (Reason: critical_margin_timeout, Reviewer: critic...)','stuck','critical_margin_timeout','REV-3',NULL,'["dialectic-trigger","stuck-agent","unsafe-recovery"]',0);
CREATE TABLE notices (
	"key" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	channel VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	agent_id VARCHAR, 
	incident_id VARCHAR, 
	cause VARCHAR, 
	error VARCHAR, 
	revision BIGINT NOT NULL, 
	lines TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	due_at DATETIME, 
	attempts INTEGER NOT NULL, 
	gone BOOLEAN NOT NULL, 
	CONSTRAINT pk_notices PRIMARY KEY ("key")
);
INSERT INTO "notices" VALUES('notice-1','notice-1','feishu','incident','崩溃',NULL,NULL,NULL,'refused',23,'["a","b"]','2026-03-01 12:09:00.000000',NULL,0,0);
CREATE TABLE reviews (
	"key" VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	evidence VARCHAR NOT NULL, 
	reviewer_id VARCHAR, 
	escalation VARCHAR, 
	outcome VARCHAR, 
	revision BIGINT NOT NULL, 
	reason TEXT NOT NULL, 
	stage TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	passed_over TEXT NOT NULL, 
	resolution TEXT, 
	opened_at DATETIME NOT NULL, 
	limits_from DATETIME NOT NULL, 
	turn_since DATETIME NOT NULL, 
	closed_at DATETIME, 
	advisory BOOLEAN NOT NULL, 
	escalation_noticed BOOLEAN NOT NULL, 
	relapsed BOOLEAN NOT NULL, 
	wound_up BOOLEAN NOT NULL, 
	rounds INTEGER NOT NULL, 
	bad_answers INTEGER NOT NULL, scene TEXT, 
	CONSTRAINT pk_reviews PRIMARY KEY ("key")
);
INSERT INTO "reviews" VALUES('REV-3','REV-3','stuck','silent for 6m at risk 0.70, coherence 0.30','critic',NULL,NULL,13,'critical_margin_timeout','thesis','thesis','[]',NULL,'2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',NULL,0,0,0,0,0,0,'{"task":null,"command":null,"rut":null,"calls":[],"doing":null,"last_words":null,"last_error":null,"figures":"risk 0.70, coherence 0.30","spent":null}');
INSERT INTO "reviews" VALUES('REV-1','REV-1','blocked','silent for 6m at risk 0.65, coherence 0.35','operator',NULL,'block, by root',13,'critical_margin_timeout','thesis','resolved','[]','{"root_cause":"too much at once","reasoning":null,"concerns":[],"conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"verdict":"block"}','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000','2026-03-01 12:07:00.000000',0,0,0,1,0,0,'{"task":null,"command":null,"rut":null,"calls":[],"doing":null,"last_words":null,"last_error":null,"figures":"risk 0.65, coherence 0.35","spent":null}');
INSERT INTO "reviews" VALUES('REV-2','REV-2','cured','silent for 6m at risk 0.65, coherence 0.35','operator','no reviewer was eligible when it opened','resume, by root',13,'critical_margin_timeout','thesis','resolved','[]','{"root_cause":"too much at once","reasoning":null,"concerns":[],"conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"verdict":"resume"}','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000','2026-03-01 12:07:00.000000',0,1,0,1,0,0,'{"task":null,"command":null,"rut":null,"calls":[],"doing":null,"last_words":null,"last_error":null,"figures":"risk 0.65, coherence 0.35","spent":null}');
CREATE TABLE samples (
	number INTEGER NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	coherence FLOAT, 
	risk FLOAT, 
	CONSTRAINT pk_samples PRIMARY KEY (number)
);
INSERT INTO "samples" VALUES(1,'cured','2026-03-01 12:00:00.000000',0.35,0.65);
INSERT INTO "samples" VALUES(2,'critic','2026-03-01 12:05:00.000000',0.9,0.1);
INSERT INTO "samples" VALUES(3,'blocked','2026-03-01 12:00:00.000000',0.35,0.65);
INSERT INTO "samples" VALUES(4,'coder','2026-03-01 12:00:00.000000',1.0,0.0);
INSERT INTO "samples" VALUES(5,'stuck','2026-03-01 12:03:00.000000',0.3,0.7);
CREATE TABLE sources (
	"key" VARCHAR NOT NULL, 
	CONSTRAINT pk_sources PRIMARY KEY ("key")
);
INSERT INTO "sources" VALUES('crash:builder-1:1772366340');
INSERT INTO "sources" VALUES('crash:builder-1:1772366220');
INSERT INTO "sources" VALUES('crash:builder-1:1772366280');
INSERT INTO "sources" VALUES('crash task:builder-1:2026-03-01T11:59:00+00:00');
CREATE TABLE spend (
	at DATETIME NOT NULL, 
	agent_id VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	input BIGINT NOT NULL, 
	output BIGINT NOT NULL, 
	cache_read BIGINT NOT NULL, 
	cache_write BIGINT NOT NULL, 
	cache_write_1h BIGINT NOT NULL, 
	estimated_tokens BIGINT NOT NULL, 
	unpriced_tokens BIGINT NOT NULL, 
	cost FLOAT NOT NULL, 
	assumed_cost FLOAT NOT NULL, 
	CONSTRAINT pk_spend PRIMARY KEY (at, agent_id, model)
);
INSERT INTO "spend" VALUES('2026-03-01 12:00:00.000000','coder','house-model',8589934592,0,0,0,0,0,8589934592,0.0,0.0);
CREATE TABLE stamps (
	"row" INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	since BIGINT NOT NULL, 
	earned_from BIGINT NOT NULL, 
	is_turn BOOLEAN NOT NULL, 
	base BIGINT, 
	CONSTRAINT pk_stamps PRIMARY KEY ("row")
);
INSERT INTO "stamps" VALUES(-6952338248026161903,'agents','cured',1772366820000000,1772363400000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(-5784756520783433137,'jobs','423dbc4abbcbf8f0',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(-4749505998938546868,'hosts','build-2',1798277507288260,1798273907288260,1,NULL);
INSERT INTO "stamps" VALUES(-4301494093807371592,'incidents','INC-2',1772366940000000,1772363520000000,1,1772366820000000);
INSERT INTO "stamps" VALUES(-4248503477059118064,'incidents','INC-1',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-4236857595858231238,'texts','build-1
decisions/reviews/REV-2-20260301T120600Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(-3635316317257419662,'agents','builder-1',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-2315409938637871141,'hosts','build-1',1772366940000000,1772363520000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(-1414456795169742161,'agents','worker-1',1798277507288260,1798273907288260,1,NULL);
INSERT INTO "stamps" VALUES(-1332430470802949246,'texts','build-1
tasks/claimed/TASK-001.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-1240402715398210313,'jobs','6a6e5b10fc44de38',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(-1191134496136177020,'jobs','d6a12e41e2399004',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(-914182496458369906,'files','build-1
decisions/incidents/INCIDENT-20260301T115900Z.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-481764348600763903,'texts','build-1
decisions/incidents/INCIDENT-20260301T115900Z.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-297200719270466987,'files','build-1
tasks/blocked/TASK-004.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(-213629251320258609,'agents','coder',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(-63810268200361798,'files','build-1
tasks/blocked/TASK-003.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(42229191758497558,'texts','build-1
decisions/incidents/INCIDENT-20260301T120700Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(403687612247212928,'jobs','job-1',1798277507288260,1798273907288260,1,NULL);
INSERT INTO "stamps" VALUES(725648347173095902,'texts','build-1
tasks/needs_input/TASK-002.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(812686017726441229,'files','build-1
tasks/claimed/TASK-001.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(932508911208825146,'files','build-1
current_tasks/manual/TASK-001.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(1154130748754953628,'reviews','REV-1',1772366940000000,1772363580000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(1700983080377373868,'agents','critic',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(2634188280070808082,'jobs','0fd0366a4c7f44fc',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(2821514811639007138,'files','build-1
decisions/reviews/REV-1-20260301T120600Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(2821522951188382604,'agents','stuck',1772366940000000,1772363520000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(4035841919561084231,'jobs','dc51597667d4dcb3',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(4040857990315860234,'texts','build-1
current_tasks/manual/TASK-001.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(4409234875724415910,'texts','list price
house-model',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(4465822067936132842,'reviews','REV-2',1772366940000000,1772363580000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(5703708986393104971,'notices','notice-1',1798277507288260,1798273907288260,1,NULL);
INSERT INTO "stamps" VALUES(5847250042151725607,'texts','build-1
tasks/blocked/TASK-003.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(6932747902291788124,'texts','build-1
tasks/blocked/TASK-004.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(7176024046422108900,'files','build-1
tasks/needs_input/TASK-002.md',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(7250020277905196702,'jobs','e2e684f523717338',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(7680593762114077273,'agents','blocked',1772366940000000,1772363580000000,1,1772366760000000);
INSERT INTO "stamps" VALUES(7753123218873940493,'files','build-1
decisions/reviews/REV-2-20260301T120600Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(7969373568939796121,'files','build-1
decisions/incidents/INCIDENT-20260301T120700Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(8544013408877587180,'texts','build-1
decisions/reviews/REV-1-20260301T120600Z.md',1772366940000000,1772363340000000,1,NULL);
INSERT INTO "stamps" VALUES(8801748444103171839,'agents','writer-1',1772366760000000,1772363160000000,1,NULL);
INSERT INTO "stamps" VALUES(8953151874419799525,'reviews','REV-3',1772366940000000,1772363340000000,1,NULL);
CREATE TABLE texts (
	"key" VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	CONSTRAINT pk_texts PRIMARY KEY ("key")
);
INSERT INTO "texts" VALUES('build-1
current_tasks/manual/TASK-001.md','');
INSERT INTO "texts" VALUES('build-1
tasks/blocked/TASK-003.md','**Agent ID**: builder-1
**Role**: builder

## 崩溃记录

### 崩溃 #1
- **时间**: 2026-03-01T11:57:00+00:00
- **原因**: container_dead
- **任务**: N/A
- **日志尾部**:
```
starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.

```

### 崩溃 #2
- **时间**: 2026-03-01T11:58:00+00:00
- **原因**: container_dead
- **任务**: N/A
- **日志尾部**:
```
starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.

```

### 崩溃 #3
- **时间**: 2026-03-01T11:59:00+00:00
- **原因**: container_dead
- **任务**: N/A
- **日志尾部**:
```
starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.

```

## Assistant 任务

');
INSERT INTO "texts" VALUES('build-1
tasks/claimed/TASK-001.md','Details.
');
INSERT INTO "texts" VALUES('build-1
tasks/needs_input/TASK-002.md','Details.
');
INSERT INTO "texts" VALUES('list price
house-model','2026-03-01 {"tiers": [], "is_borrowed": false}');
INSERT INTO "texts" VALUES('build-1
decisions/incidents/INCIDENT-20260301T115900Z.md','# Incident report: Agent builder-1 keeps crashing

**Time**: 2026-03-01T11:59:00+00:00

**Agent**: builder-1 (builder)

**Crashes**: 3

**Incident**: INC-1 (opened 2026-03-01T11:59:00+00:00)

## Problem summary

Agent builder-1 kept crashing, and stays suspended until an operator resumes it.

**Cause**: OPENAI_API_KEY is not set

## Crash logs

### Crash #1, #2, #3

- 2026-03-01T11:57:00+00:00, recorded as container_dead
- 2026-03-01T11:58:00+00:00, recorded as container_dead
- 2026-03-01T11:59:00+00:00, recorded as container_dead

These 3 crashes left the same log.

```
starting
ERROR: Missing environment variable: `OPENAI_API_KEY`.
```

## Root cause analysis

**Category**: config

**Cause**: OPENAI_API_KEY is not set

**Evidence**:

```
ERROR: Missing environment variable: `OPENAI_API_KEY`.
```

## Recommended fixes

1. set OPENAI_API_KEY in the agent''s environment
2. check that it reaches the agent''s user or container
3. Resume the agent: `agent-console resume builder-1`
');
INSERT INTO "texts" VALUES('build-1
decisions/reviews/REV-1-20260301T120600Z.md','# Review REV-1: blocked

**Time**: 2026-03-01T12:07:00+00:00

**Agent**: blocked

**Reviewer**: operator

**Reason**: critical_margin_timeout: silent for 6m at risk 0.65, coherence 0.35

**Verdict**: block

## Conditions

- max_risk 0.5

## Transcript

### Verdict (synthesis), by operator
- Root cause: too much at once
- Condition: hold it again if its risk reaches 0.5 (max_risk)
- Verdict: block
');
INSERT INTO "texts" VALUES('build-1
decisions/reviews/REV-2-20260301T120600Z.md','# Review REV-2: cured

**Time**: 2026-03-01T12:07:00+00:00

**Agent**: cured

**Reviewer**: operator

**Reason**: critical_margin_timeout: silent for 6m at risk 0.65, coherence 0.35

**Verdict**: resume

## Conditions

- max_risk 0.5

## Transcript

### Verdict (synthesis), by operator
- Root cause: too much at once
- Condition: hold it again if its risk reaches 0.5 (max_risk)
- Verdict: resume
');
INSERT INTO "texts" VALUES('build-1
tasks/blocked/TASK-004.md','# Agent blocked is suspended

**Agent ID**: blocked

**Role**: unknown

**Crashes**: 0 (verdict)

**Status**: suspended, waiting for an operator

**Incident**: INC-2 (opened 2026-03-01T12:07:00+00:00)

## Root cause analysis

**Category**: task

**Cause**: too much at once

**Evidence**: `silent for 6m at risk 0.65, coherence 0.35`

1. Read the review: agent-console review show REV-1

## Assistant task

Check the diagnosis above and tell the operator what you find. Change nothing yourself. Once the cause is fixed, the operator runs:
`agent-console resume blocked --force --reason TEXT`
');
INSERT INTO "texts" VALUES('build-1
decisions/incidents/INCIDENT-20260301T120700Z.md','# Incident report: Agent blocked was blocked by a review

**Time**: 2026-03-01T12:07:00+00:00

**Agent**: blocked

**Crashes**: 0

**Incident**: INC-2 (opened 2026-03-01T12:07:00+00:00)

## Problem summary

A review blocked agent blocked. It stays suspended until an operator resumes it.

**Cause**: too much at once

## Crash logs

No crash is recorded for this incident.

## Root cause analysis

**Category**: task

**Cause**: too much at once

**Evidence**:

```
silent for 6m at risk 0.65, coherence 0.35
```

## Recommended fixes

1. Read the review: agent-console review show REV-1
2. Resume the agent: `agent-console resume blocked --force --reason TEXT`

## Updated diagnosis

**Time**: 2026-03-01T12:09:00+00:00

**Category**: task

**Cause**: it was lost

**Source**: corrected by root, 2026-03-01 12:09 UTC

**Evidence**: `silent for 6m at risk 0.65, coherence 0.35`
');
CREATE TABLE versions (
	"row" INTEGER NOT NULL, 
	since BIGINT NOT NULL, 
	until BIGINT NOT NULL, 
	is_turn BOOLEAN NOT NULL, 
	base BIGINT, 
	data BLOB, 
	CONSTRAINT pk_versions PRIMARY KEY ("row", since)
);
INSERT INTO "versions" VALUES(4465822067936132842,1772366760000000,1772366820000000,1,NULL,X'85524D4F023110FD2B4DAF82291038ECDD3F608C1720CDB01D9689DD7633D3656308FFDD59505113F5D2E4BDBEF978AF3D590AB6B28F0FCFD3B99D586830157FA1EA9E3128C50892D3483015AA21FA16B8A1E40BB598FBA2123C52C054A38A84A27630FBCC66D51A2886495E8CBB5F2D27A6CE07E451A778B1D4BADC61C2E0A168E1DCCD5753B798BAD9D36C5EB955E5DC9D737AAA2E524B45FC9E73FB8FB2F49CBCD07597BF8452D4AA6ACA01854489EE003212286A11CAC53A842349E6575BED210A6A16B94F416CE5267607BA789201F98A3B10512FF988AC5DD6DB31966B2BBAA497B261CD09B5C00C20062335B48B6886032643C55CC3F856E653D6C495AC0AF7E3788CD0C988DFF719C67D7CDF7D12526B139D76DAD802F2B2B155EA639C6C6C9DDB1652B811DC972FB710A3285C6F15844CA9B9DD4590E287CC417E70C89CF9C6EDA9D11F338AB4F96F8FBEB1AA1475FA31FC6CCF6F');
INSERT INTO "versions" VALUES(-6952338248026161903,1772366760000000,1772366820000000,1,NULL,X'8591CD6E83301084DFC5D74265889A03F7BE4055F5D052592E2CB08AB113FF90439477EFAE49505555AA8410339E65479F2F027BD1882E79E84521261722C9AF84A62F2B3206F421AA0060C9AE65BD2FE5AE94D56B553752D2F390DF143CA0E51F79383A1FD18E64453D06B23E5A114EA6159F64B961001F948705E14C878336010A313A0B9BE8BC0E938A38439EE6B16CB1945CD1F0A24B4BBB7470B6154D4B018CD869A366ED47B479DAA5D88A8296A3ED20A77EF5DF53F3F71C493622356C6C32E64AFB3C8434DFF6E9149DDA8CB54F8010D05995D9BD3CBF95359B385A4A5485309A98191C40E9F80FB6534220BE5CF19FE4A4991BD3A59B6AA24FC02CDC81D58D9C3E6B8C411DC1CF980B6E277CA0AC23463FE28346C33775D70B46FA58D9EAF81731B911EBDC041E56B0F271F74496C770C86ACF6A71D82BDD455C38B26E68450F9E8CFEEE306BBA3573037BFD06');
INSERT INTO "versions" VALUES(1154130748754953628,1772366760000000,1772366820000000,1,NULL,X'8591C16EC23010447F25F2B550191039E4DE1FA8AA5E08B24CBC84158E37DA754015E2DFBB6954682BB5BD44DAE7D971667C31184C659E9F5EE70B3333BE8594DD07DA456A8E10143278A1A4A861CCD8F8E83ACF2D2697B1031AB24AE0840152032A128CEA51EC898BB22B7C2E18E558D8C7723D2B1A3A008F3A9D576BDDA31E1204E7B32E2EEDB29CDBD5DC2E5E16CBCA9695B50FD6EA5775113BCCE2F64CDD3FCA3C707282D3BFFC2594AC6155930F20280AFA83976F8035159C81A73EA6F06347E18442FC66AABD8F02AAA3210531959D999DD7304974699A7B2FA2F9E804AC169BED589568833E232597481DB5E29B1144DFCB17701E9DDDD0DF8034DA973A5D6A93BD1C6B53A521C6596D1AEA3A9FC21DF090BF9CFA1845C7CD56874098DAFB59F492DD9938C80F06CCC477B6C7766018456AFEDB93D64695A28FFA79F9D55CDF01');
INSERT INTO "versions" VALUES(7680593762114077273,1772366760000000,1772366820000000,1,NULL,X'8591C16AC3300C86DFC5D7A52369590FB9EF05C6D861CB305EA224A28EDD5A767A287DF7494E1BC6180C42887EFD8A7E3E5D1476AA565FD6B707E854A1464F518484B6DB542CF418286A02702C6FCBED7E53EE3665F55A6DEBB2E4E721BFD9784027BF0A70F421A21B588A6620963E1A4527DBA84F967CDF43201D60463873B33796A0508377B0166D3034EA8813E46919CB9294A544B4B2E8D2F02E43DE35AA6ED880115B63F564C2802E4FFB141B55F072742D64D7AFFC7B4EFE9E2DC945E484B54BD65E795F004AD36D9F49D1EB5558F21010A1773AD37B797ECBA80807C78EAA50D630338B3D6813FFC1764A08CC5722FEE31C8D7013BA7CA93A8604C2C2CBDDEEE4CCD960247D8430610EB876A4A19D67463FECBD412B97BAD73346FE58D89AF817B17225D6FA11022C60CBC7DD134B01E990ABBD54B3C74E9B36E22C966543A33A082C74774558F3D5EC0DECF51B');
INSERT INTO "versions" VALUES(-2315409938637871141,1772366760000000,1772366940000000,1,NULL,X'DD55DF6FDA3010FE5FF2BAB239A1A096E74DEB1E2A4D2B4F2B283AEC23B1EAD891ED4051C5FFBEB3E3A4402BF579950091EFBBB3EFC77797974C4383D922DB745289499E5D65AD51921F087A5965DC82AB4B251BE957D9627A35207BA985D913B4CA7E2FA7EC7E9511E53C6C1496B0F5681395B3874859745D83A5970D9ACE27B2B89F26DA79D35E90F929E564A54145E6E1D7CFE58F3FF7271C372D460A941A2EF3607D2950C18118DD2945706BCD4E0AB4E51EA41F730A77CDEF925F43699DC57FDD3360792D7767A94DD9F748914BC94D8D16350F61B0AFD70185E7D24AF71481792C9BF492832A1BB015B99C273BEBF3F1B2AAFDFB16793201EEE54EFAC3053DB4C068AA954AA1848C7612F791E10A6473E9755724BF5012A9AB521B8AF2BC85E96265A8D6165B04EF8899A5CB7C2CFA229C60751F61E74D99FA3D14B908C9D5E8A47B238154F91027B5E6FDAC7AFA821C9B16396B3A2D86C0B851AA7392E23BD569DE378C64B0014FE450D9FE1C6F9E50979B4E54E85F35C38DF36F4001521DCED123CD8D025D75508561424DCFA906DC340D6841E8E39AD050E1AD44972DB6A01C5ED1157A2BAB5EE2BEB3C11D360EB52763C7416B245F6F3B0C3750342D38578227B38215F3099B4E58BECC8B059B2F18FBC218FD66C994C482E263DBA498D47C3146D6182DBDB134613536408730C60AB21792666E87D60D71ED8D7D722DF010FB37DFB4E1FB8C5B51F0F92E2C144BC7BAA100AE452D486BFD82117028E9396414FB31C6592C6378F4F9DBCF99A1710E0D7E7C5C65B5E91C4E2244E44BEA5E60E9BFD46D14C9CDECE6F6767A3DBB0DEA23DDF4280B5D05CA88340AE20CD8D38CE25BA4CCEB001E931CE2480713DA32B28150E1F1F600773AE67B829E0542DD235588F2F5A8E37A3DE6474E22EEAC4F9AA5373EEEF1FF3D99984ADFA94F90CAE8F43A6417EA5B472B4E4BD67F646691D3F24A12BE583BC338D3BD510E5B43AFBA1DEDDDA1987D6EE15D82A13A71111DB3E33F');
INSERT INTO "versions" VALUES(1154130748754953628,1772366820000000,1772366940000000,1,1772366760000000,X'ED93DD0AC2300C855FA5EC5AC41BF16584D1A5030B6D235DEB0FB277F7A4D3AD0A5E7A235EE6A4A449CE97DB1FB177C4B04776A7C7E435646836EAC4F1CB98E1F72CA989A4C89C5AD279E88BB98959F94C07592C63C8E2E964D00B3824C91866AE101B2B55454159AF2FAD188368B3DEE281879FB33D751D7686CF61518E91BBD2FA22D930A498A91247A898D7584AA5ED02D3BE19313B391E3E58BEABFD0158B89BFE49E24A755725CB687EF514EF');
INSERT INTO "versions" VALUES(4465822067936132842,1772366820000000,1772366940000000,1,1772366760000000,X'ED93CB0AC32014447F45BA2EA59BD2CF09460315D45B7CF441C9BF77AE4A6216DD97D2A5A30ED799E3EB8FE01641A448F6D65E5E91A97960D8201385AF441333E76608FA02511A94CC712A402422E1B2BA701D84680A07B5D60D6C8A37835F58C45A1B766505B64E3E06AE13ABE3E184030E142CA5F63E6435DDFDAA5C038D65F255323E6278D5893354A4A48D4A95E3296607DB196F5796E20752CE7DADE0119FADF588DB7B313E05C7B1FBD50FFC06');
INSERT INTO "versions" VALUES(2821522951188382604,1772366760000000,1772366940000000,1,NULL,X'8590DD6E83300C85DF25B78329146993788E5D6D4C9107062CD2A48D0DBDA8FAEE73FA837631A93791CFE713EBD86743BD690CCBD2CDA630536451F9B390EFCB4AC14089C5316250BCB3BBB7D2D6A5AD3EAA5D63EBC6DA176BF555E34C210F4A788849288C8A044656F4F5AD751C064CEC12AE8427A50378C6C28C31E026BA043C39A13D6EDFAE284B5BE8685EF6F71A16896E03372FD318545485F1A0993D0DE8409EC43E2E84BA1F850E9F3827C8F1F376A88B4A5A309F2BCE59DD17801390B03B60DA1333C5B07572C38528D4FDB10F403E5FEAA157122D34C6B93520AD69DAFF027DB6A6684D17274CA8A9D5665F6B258978BE8A77156BA4DE4127B466C36D7E6B7A4C0AFA07B9E40383F7F70B5E7E01');
INSERT INTO "versions" VALUES(-4301494093807371592,1772366820000000,1772366940000000,1,NULL,X'4D914D6B02311086FF4AC8B5BB25AB6861AFA5875E5A10DB8B2B4B9ACC6E823123F9D016F1BF77B2D6E22530CFBCF3CE47CEDC6ADEF2D7B7E77AC62B2E47F0A99FD09743B5034DD0604C0564EB74DD100820237A424708DAAA44080FE041F7B2086762B6ACC5BC16CDBA99B5E2A915E241087A49A7AD1C3D461B4977EEB89209460C3F1D6F3B9E64DC75BC2A3447B82244B6CFCA3099187A05531A8E56C31490225A4723B301035BEE8B2CD8B863E271B9A8984203A128299E2FA6DAC17E43A4C24DC75720354B0658204338B56C5ABE56E823BA1B65D1E089AD5E3EEBA6E35B3238042CED43EFECDE26721AA48B40898839FCCD14B2BB4EAA8CF4E3B55FA945BA57A0628A7D76EE42F7504146D32BCC9E2E272A1E934CB91CA71C94F2D32F9478B3A568A065F5AD257D832A8E77E4443EBACF877F208332F678A7C09C684DF27BFF58D38F5F7E01');
INSERT INTO "versions" VALUES(7680593762114077273,1772366820000000,1772366940000000,1,1772366760000000,X'ED933D0E02211085AF3217D8C642135B2B1B0B6F408005925DC630833FF1F20EB06B363626C6C6C41678F3F3F1DEFD07FD68827211294CE0B462EB30DD2A3E560549C1A532350F32228C597B500C58F9C9B5B43776762985C146861E13ACC7F2AC80858A159ED8A140AFDA3E5C2D8950D63A5A6580BD85B6CF1694934A9DC64838CCA7401E2F504D2B0CA4C02961699FC4B163E0C56711E634CD94F2D026D55E45D7FA152D9E6D4A225E6487329D6C6CEE7B49A93C3641BF49E5E6E3544AC582915B2CF7875DB7FAC7F21BB17C00');
CREATE INDEX ix_agents_revision ON agents (revision);
CREATE INDEX ix_incidents_revision ON incidents (revision);
CREATE INDEX ix_reviews_revision ON reviews (revision);
CREATE INDEX ix_hosts_revision ON hosts (revision);
CREATE INDEX ix_files_revision ON files (revision);
CREATE INDEX ix_jobs_revision ON jobs (revision);
CREATE INDEX ix_notices_revision ON notices (revision);
CREATE INDEX ix_events_agent_id ON events (agent_id);
CREATE INDEX ix_crashes_agent_id ON crashes (agent_id);
CREATE UNIQUE INDEX ix_crashes_source ON crashes (source);
CREATE INDEX ix_samples_agent_id ON samples (agent_id);
CREATE INDEX ix_messages_session_id ON messages (session_id);
CREATE INDEX ix_notes_topic ON notes (topic);
CREATE UNIQUE INDEX uq_incidents_open ON incidents (agent_id) WHERE closed_at IS NULL;
CREATE UNIQUE INDEX uq_reviews_open ON reviews (agent_id) WHERE closed_at IS NULL;
CREATE INDEX ix_corrections_fingerprint ON corrections (fingerprint);
CREATE INDEX ix_spend_agent_id ON spend (agent_id);
CREATE INDEX ix_versions_until ON versions (until);
COMMIT;

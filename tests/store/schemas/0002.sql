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
	crashes INTEGER NOT NULL, kind TEXT, early_exits TEXT, session TEXT, headway TEXT, 
	CONSTRAINT pk_agents PRIMARY KEY ("key")
);
INSERT INTO "agents" VALUES('writer-1','writer-1','build-1','writer',NULL,NULL,NULL,NULL,NULL,NULL,2,1,'2026-03-01 12:06:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,NULL,'[]',NULL,'{"flagged":false,"settled_until":null,"last_tail":null,"spare_tail":null}',NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]',NULL,'{"task_id":"TASK-001","title":"Do the work","since":"2026-03-01T12:00:00Z","locked":true}',NULL,0,0,0,0,0,0,0,0,0,'observed',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('builder-1','builder-1','build-1','builder',NULL,NULL,'INC-1',NULL,NULL,NULL,2,0,'2026-03-01 12:06:00.000000',NULL,NULL,'2026-03-01 11:59:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,'{"flagged":false,"settled_until":null,"last_tail":"992d0863efb631ad","spare_tail":null}',NULL,'["2026-03-01T11:57:00Z","2026-03-01T11:58:00Z","2026-03-01T11:59:00Z"]','{"category":"config","cause":"OPENAI_API_KEY is not set","evidence":"ERROR: Missing environment variable: `OPENAI_API_KEY`.","fixes":["set OPENAI_API_KEY in the agent''s environment","check that it reaches the agent''s user or container"],"provider_limit":false,"source":"rule","changes":[],"override":null}',NULL,'{"reason":"crash_loop","since":"2026-03-01T11:59:00Z","until":null}',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,0,0,0,0,0,0,0,0,3,'observed',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('critic','critic','build-1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,4,1,'2026-03-01 12:05:00.000000',NULL,NULL,NULL,'2026-03-01 12:05:00.000000','2026-03-01 12:05:00.000000','2026-03-01 12:05:00.000000',NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,'idle','{"at":"2026-03-01T12:05:00Z","coherence":0.9,"risk":0.1,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,1,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('coder','coder','build-1',NULL,NULL,NULL,NULL,NULL,'Bash make',NULL,4,2,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,'working','{"at":"2026-03-01T12:00:00Z","coherence":1.0,"risk":0.0,"void_active":false,"derived":true}','[{"key":"656ba06d2539","failed":false,"polling":false,"result":"0a5c5e260fc1","repeats":0,"summary":"Bash make","outcome":"ok"}]','{"tokens":8589934592,"cost":null,"messages":[["m1",8589934592]],"session":null,"session_cost":0.0,"forgiven_tokens":0,"forgiven_cost":0.0,"spending":{"day_ends_at":"2026-03-02T00:00:00Z","models":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"models_today":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"total":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"today":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"unpriced_models":["house-model"],"uncounted_models":["house-model"],"recent":[["2026-03-01T12:00:00Z",0.0]],"forgiven_today":0.0,"warned":false},"headroom":null,"conversation":null}',NULL,NULL,1,0,0,0,0,0,1,0,0,'reporting',NULL,NULL,'{"at":"2026-03-01T12:00:00Z","failure_rate":0.0,"repeat_rate":0.0,"stall":null,"alarm":null,"calls_since_alarm":0}');
INSERT INTO "agents" VALUES('cured','cured','build-1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,11,1,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:07:00.000000','2026-03-01 12:07:00.000000',NULL,'["sql"]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,NULL,'{"at":"2026-03-01T12:07:00Z","by":"monitor","signs":1,"why":"the verdict of REV-2"}','[]','{"session_id":"REV-2","conditions":{"max_risk":0.5,"min_coherence":null,"cooldown":null,"probation":null,"instruction":null},"since":"2026-03-01T12:07:00Z","until":"2026-03-01T13:07:00Z","breach":null}',NULL,NULL,'{"at":"2026-03-01T12:00:00Z","coherence":0.35,"risk":0.65,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,1,0,'reporting',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('stuck','stuck','build-1',NULL,NULL,NULL,NULL,'REV-3',NULL,NULL,13,1,'2026-03-01 12:03:00.000000',NULL,NULL,NULL,'2026-03-01 12:03:00.000000','2026-03-01 12:03:00.000000',NULL,NULL,'[]',NULL,NULL,NULL,'[]',NULL,NULL,NULL,'{"reason":"critical_margin_timeout","since":"2026-03-01T12:09:00Z","until":null}',NULL,NULL,'[]',NULL,NULL,NULL,'{"at":"2026-03-01T12:03:00Z","coherence":0.3,"risk":0.7,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('blocked','blocked','build-1',NULL,NULL,NULL,'INC-2',NULL,NULL,NULL,20,1,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,'2026-03-01 12:00:00.000000','2026-03-01 12:00:00.000000',NULL,NULL,'["sql"]',NULL,NULL,NULL,'[]','{"category":"task","cause":"it was lost","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":[],"provider_limit":false,"source":"operator","changes":[],"override":{"actor":"root","at":"2026-03-01T12:09:00Z","found":{"category":"task","cause":"too much at once","evidence":"silent for 6m at risk 0.65, coherence 0.35","fixes":["Read the review: agent-console review show REV-1"],"provider_limit":false,"source":"rule","changes":[],"override":null}}}',NULL,'{"reason":"verdict","since":"2026-03-01T12:07:00Z","until":null}',NULL,NULL,NULL,'[]',NULL,NULL,NULL,'{"at":"2026-03-01T12:00:00Z","coherence":0.35,"risk":0.65,"void_active":false,"derived":false}','[]',NULL,NULL,NULL,1,0,0,0,0,0,0,0,0,'reporting',NULL,NULL,NULL);
INSERT INTO "agents" VALUES('worker-1','worker-1','build-2',NULL,NULL,NULL,NULL,NULL,NULL,NULL,23,0,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[]','{"launch":"0123456789abcdef","runner":{"kind":"process","settings":[]},"restart":"on-failure","has_review_command":false,"resume_command":[],"policy":null,"sets_activity_timeout":false,"schedule":null,"replica_of":null,"warnings":[],"command":null,"max_memory":null}',NULL,'{"id":"run-1","launch":"0123456789abcdef","asked_at":"2026-03-01T12:00:00Z","runner":{"kind":"process","settings":[]},"started_at":"2026-03-01T12:00:00Z","pid":4242,"stopping":false,"lost":null,"caveat":null,"fault":null,"began_outside":false,"unwell":null,"unwell_since":null}','[]',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]','{"tokens":8589934592,"cost":1.5,"messages":[],"session":null,"session_cost":0.0,"forgiven_tokens":0,"forgiven_cost":0.0,"spending":null,"headroom":null,"conversation":null}',NULL,NULL,0,0,0,0,0,0,0,0,0,'supervised',NULL,NULL,NULL);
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
current_tasks/manual/TASK-001.md','build-1','current_tasks/manual/TASK-001.md','1798231267444247314:116:2868211:33188:1798231267444247314',NULL,2,'{"agent_id":"writer-1","at":"2026-03-01T12:00:00Z","task_id":"TASK-001","title":"Do the work","role":null,"kind":"lock"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/blocked/TASK-003.md','build-1','tasks/blocked/TASK-003.md','1798231267444775890:788:2868215:33188:1798231267444775890',NULL,2,'{"id":"TASK-003","title":"[系统故障] Agent builder-1 反复崩溃 - 需要用户介入","status":"blocked","role":"assistant","priority":1,"dependencies":[],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":"builder-1","incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/claimed/TASK-001.md','build-1','tasks/claimed/TASK-001.md','1798231267435645344:99:2868208:33188:1798231267435645344',NULL,2,'{"id":"TASK-001","title":"Do the work","status":"claimed","role":"implementer","priority":1,"dependencies":[],"agent_id":"writer-1","claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/needs_input/TASK-002.md','build-1','tasks/needs_input/TASK-002.md','1798231267444527520:105:2868213:33188:1798231267444527520',NULL,2,'{"id":"TASK-002","title":"Do the work","status":"needs_input","role":"implementer","priority":1,"dependencies":["TASK-001"],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":null,"kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/cured/inbox.jsonl','build-1','.agent-console/mailboxes/cured/inbox.jsonl','',NULL,4,'{"generation":"[\"2868221:105:1798231267445467027\",0,\"90fa1ce579c3\",false,null]","offset":105,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/critic/inbox.jsonl','build-1','.agent-console/mailboxes/critic/inbox.jsonl','',NULL,4,'{"generation":"[\"2868225:121:1798231267445808845\",0,\"8002c0408eb6\",false,null]","offset":121,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/blocked/inbox.jsonl','build-1','.agent-console/mailboxes/blocked/inbox.jsonl','',NULL,4,'{"generation":"[\"2868223:105:1798231267445616620\",0,\"90fa1ce579c3\",false,null]","offset":105,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/coder/inbox.jsonl','build-1','.agent-console/mailboxes/coder/inbox.jsonl','',NULL,4,'{"generation":"[\"2868219:245:1798231267445334931\",0,\"d6beddf062a5\",false,null]","offset":245,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
.agent-console/mailboxes/stuck/inbox.jsonl','build-1','.agent-console/mailboxes/stuck/inbox.jsonl','',NULL,6,'{"generation":"[\"2868227:86:1798231267445938638\",0,\"270906944e6d\",false,null]","offset":86,"kind":"cursor","refused":0,"refusal_causes":[]}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/incidents/INCIDENT-20260301T115900Z.md','build-1','decisions/incidents/INCIDENT-20260301T115900Z.md','1798231273215636095:990:2868256:33152:1798231273222794311',NULL,9,'{"kind":"report","id":"INCIDENT-20260301T115900Z","title":"Incident report: Agent builder-1 keeps crashing","at":"2026-03-01T11:59:00Z","is_open":false,"agent_id":"builder-1","task_id":null,"incident_id":"INC-1"}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/reviews/REV-1-20260301T120600Z.md','build-1','decisions/reviews/REV-1-20260301T120600Z.md','1798231277663774048:400:2875403:33152:1798231277670794428',NULL,18,'{"kind":"resolution","id":"REV-1-20260301T120600Z","title":"Review REV-1: blocked","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"blocked","task_id":null,"incident_id":null}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/reviews/REV-2-20260301T120600Z.md','build-1','decisions/reviews/REV-2-20260301T120600Z.md','1798231277701483447:398:2875399:33152:1798231277706794429',NULL,18,'{"kind":"resolution","id":"REV-2-20260301T120600Z","title":"Review REV-2: cured","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"cured","task_id":null,"incident_id":null}',NULL,0);
INSERT INTO "files" VALUES('build-1
tasks/blocked/TASK-004.md','build-1','tasks/blocked/TASK-004.md','1798231277611448217:744:2868274:33188:1798231277618794426',NULL,18,'{"id":"TASK-004","title":"[System fault] Agent blocked was blocked by a review - operator action needed","status":"blocked","role":"assistant","priority":0,"dependencies":[],"agent_id":null,"claimed_at":null,"completed_at":null,"crashed_agent":null,"incident_id":"INC-2","kind":"task"}',NULL,0);
INSERT INTO "files" VALUES('build-1
decisions/incidents/INCIDENT-20260301T120700Z.md','build-1','decisions/incidents/INCIDENT-20260301T120700Z.md','1798231278839809480:878:2868277:33152:1798231278842794458',NULL,22,'{"kind":"report","id":"INCIDENT-20260301T120700Z","title":"Incident report: Agent blocked was blocked by a review","at":"2026-03-01T12:07:00Z","is_open":false,"agent_id":"blocked","task_id":null,"incident_id":"INC-2"}',NULL,0);
CREATE TABLE fleet (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	home VARCHAR, 
	CONSTRAINT pk_fleet PRIMARY KEY (id)
);
INSERT INTO "fleet" VALUES(1,23,'build-1');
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
	last_acted_at DATETIME, discovers BOOLEAN, workspace VARCHAR, monitor_schema VARCHAR, prices TEXT, spending TEXT, brake TEXT, fleet_budget FLOAT, 
	CONSTRAINT pk_hosts PRIMARY KEY ("key")
);
INSERT INTO "hosts" VALUES('build-1','build-1','absent',NULL,19,'{"crash_limit":3,"crash_window":"PT30M","stable_after":"PT10S","resume_timeout":"PT2M30S","stop_timeout":"PT10S","stop_signal":"SIGTERM","stop_scope":"all","restart_delay":null,"provider_wait_limit":"PT6H","remind_after":"PT4H","archive_after":"P30D","min_coherence":0.4,"max_risk":0.6,"critical_margin_timeout":"PT5M","tight_margin_timeout":"PT15M","activity_timeout":"PT30M","on_silence":"review","claim_timeout":"PT3H20M","waiting_notice_after":"PT5M","loop_repeats":5,"on_stall":"warn","auto_resume_limit":2,"thesis_timeout":"PT2M","reviewer_timeout":"PT30M","review_timeout":"PT6H","review_rounds":5,"collusion_window":"P1D","probation":"PT1H","token_budget":null,"cost_budget":null,"daily_budget":null}','en','[]',NULL,0,1,0,NULL,'2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',1,'/tmp/tmp2limwgsa','0002','[]','{"day_ends_at":"2026-03-02T00:00:00Z","models":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"models_today":[["house-model",{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0}]],"total":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"today":{"tokens":{"input":8589934592,"output":0,"cache_read":0,"cache_write":0,"cache_write_1h":0},"cost":0.0,"estimated_tokens":0,"unpriced_tokens":8589934592,"assumed_cost":0.0},"unpriced_models":["house-model"],"uncounted_models":["house-model"],"recent":[["2026-03-01T12:00:00Z",0.0]],"forgiven_today":0.0,"warned":false}',NULL,NULL);
INSERT INTO "hosts" VALUES('build-2','build-2',NULL,NULL,23,'{"crash_limit":3,"crash_window":"PT30M","stable_after":"PT10S","resume_timeout":"PT2M30S","stop_timeout":"PT10S","stop_signal":"SIGTERM","stop_scope":"all","restart_delay":null,"provider_wait_limit":"PT6H","remind_after":"PT4H","archive_after":"P30D","min_coherence":0.4,"max_risk":0.6,"critical_margin_timeout":"PT5M","tight_margin_timeout":"PT15M","activity_timeout":"PT30M","on_silence":"review","claim_timeout":"PT3H20M","waiting_notice_after":"PT5M","loop_repeats":5,"on_stall":"warn","auto_resume_limit":2,"thesis_timeout":"PT2M","reviewer_timeout":"PT30M","review_timeout":"PT6H","review_rounds":5,"collusion_window":"P1D","probation":"PT1H","token_budget":null,"cost_budget":null,"daily_budget":null}','en','[]',NULL,0,0,0,4241,'2026-03-01 12:09:00.000000',NULL,NULL,NULL,'0002',NULL,NULL,NULL,NULL);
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
INSERT INTO "jobs" VALUES('bd9266de91d428ff','bd9266de91d428ff','build-1','INC-1','monitor','',NULL,NULL,NULL,8,'write_report','2026-03-01 12:06:00.000000','2026-03-01 12:06:00.000000',0,1);
INSERT INTO "jobs" VALUES('48f205a27129cfce','48f205a27129cfce','build-1','INC-2','monitor','',NULL,NULL,NULL,14,'write_report','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('4d9f9b69a55221c1','4d9f9b69a55221c1','build-1','INC-2','monitor','',NULL,NULL,NULL,15,'write_task','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('91dc96b3a1b7fb5b','91dc96b3a1b7fb5b','build-1','REV-1','monitor','',NULL,NULL,NULL,16,'write_resolution','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('f130c4545af20b87','f130c4545af20b87','build-1','REV-2','monitor','',NULL,NULL,NULL,17,'write_resolution','2026-03-01 12:09:00.000000','2026-03-01 12:09:00.000000',0,1);
INSERT INTO "jobs" VALUES('27d3efedb5e2d377','27d3efedb5e2d377','build-1','INC-2','root','## Updated diagnosis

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
INSERT INTO "sources" VALUES('crash:builder-1:1772366220');
INSERT INTO "sources" VALUES('crash:builder-1:1772366280');
INSERT INTO "sources" VALUES('crash task:builder-1:2026-03-01T11:59:00+00:00');
INSERT INTO "sources" VALUES('crash:builder-1:1772366340');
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
house-model','2026-03-01 {"tiers":[],"is_borrowed":false}');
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
COMMIT;

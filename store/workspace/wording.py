"""The fixed words of the tasks and reports that we write. Chinese markers are those that fleets expect."""

from dataclasses import dataclass

from store.records.vocabulary import Category, Language


@dataclass(frozen=True, slots=True)
class Wording:
    crash_task_title: str
    verdict_task_title: str
    crash_report_title: str
    verdict_report_title: str
    task_heading: str
    crash_summary: str
    verdict_summary: str
    suspended: str
    blocks: str
    crash_count: str
    status: str
    time: str
    reason: str
    task: str
    log_tail: str
    crash: str
    crash_records: str
    assistant_task: str
    instructions: str
    summary: str
    crash_logs: str
    no_crashes: str
    no_log: str
    same_log: str
    root_cause: str
    category: str
    categories: dict[Category, str]
    cause: str
    evidence: str
    no_evidence: str
    changes: str
    fixes: str
    resume: str
    analysis: str
    analysis_warning: str
    update: str
    source: str
    by_operator: str
    by_model: str
    withdrawn: str
    question: str
    incidents_readme: str


WORDING = {
    Language.EN: Wording(
        crash_task_title="[System fault] Agent {agent} keeps crashing - operator action needed",
        verdict_task_title="[System fault] Agent {agent} was blocked by a review - operator action needed",
        crash_report_title="Incident report: Agent {agent} keeps crashing",
        verdict_report_title="Incident report: Agent {agent} was blocked by a review",
        task_heading="Agent {agent} is suspended",
        crash_summary="Agent {agent} kept crashing, and stays suspended until an operator resumes it.",
        verdict_summary="A review blocked agent {agent}. It stays suspended until an operator resumes it.",
        suspended="suspended, waiting for an operator",
        blocks="Blocks",
        crash_count="Crashes",
        status="Status",
        time="Time",
        reason="Reason",
        task="Task",
        log_tail="Log tail",
        crash="Crash",
        crash_records="Crash records",
        assistant_task="Assistant task",
        instructions="Check the diagnosis above and tell the operator what you find. "
        "Change nothing yourself. Once the cause is fixed, the operator runs:",
        summary="Problem summary",
        crash_logs="Crash logs",
        no_crashes="No crash is recorded for this incident.",
        no_log="The log is empty.",
        same_log="These {count} crashes left the same log.",
        root_cause="Root cause analysis",
        category="Category",
        categories={category: category.value for category in Category},
        cause="Cause",
        evidence="Evidence",
        no_evidence="No log line shows the cause.",
        changes="Changes since its last good run",
        fixes="Recommended fixes",
        resume="Resume the agent",
        analysis="Analysis by a model",
        analysis_warning="A language model wrote this section. Nobody has checked it.",
        update="Updated diagnosis",
        source="Source",
        by_operator="corrected by {actor}, {time}",
        by_model="a model's answer, which nobody has checked",
        withdrawn="The correction was withdrawn. This is what the log alone gives.",
        question="Question by {actor}, and a model's answer",
        incidents_readme="# Incidents\n\nEach `INCIDENT-<time>.md` here explains why an agent was suspended: "
        "a summary, its crash logs, the root cause and the fixes. Times are in UTC.\n\n"
        "Fix the cause, then run the command that ends the list of fixes. "
        "Reports of closed incidents later move to `archive/`.\n",
    ),
    Language.ZH: Wording(
        crash_task_title="[系统故障] Agent {agent} 反复崩溃 - 需要用户介入",
        verdict_task_title="[系统故障] Agent {agent} 被评审阻止 - 需要用户介入",
        crash_report_title="事故报告：Agent {agent} 反复崩溃",
        verdict_report_title="事故报告：Agent {agent} 被评审阻止",
        task_heading="Agent {agent} 已暂停",
        crash_summary="Agent {agent} 因反复崩溃被暂停，只有操作员可以恢复。",
        verdict_summary="Agent {agent} 被评审裁定阻止并暂停，只有操作员可以恢复。",
        suspended="已暂停，等待操作员处理",
        blocks="阻塞的任务",
        crash_count="崩溃次数",
        status="状态",
        time="时间",
        reason="原因",
        task="任务",
        log_tail="日志尾部",
        crash="崩溃",
        crash_records="崩溃记录",
        assistant_task="Assistant 任务",
        instructions="请核对上面的诊断，把结论告诉操作员，不要自行改动。原因排除后，由操作员运行：",
        summary="问题摘要",
        crash_logs="崩溃日志",
        no_crashes="本次事故没有崩溃记录。",
        no_log="日志为空。",
        same_log="这 {count} 次崩溃的日志相同。",
        root_cause="根因分析",
        category="类别",
        categories={
            Category.CODE: "代码bug",
            Category.CONFIG: "配置错误",
            Category.ENVIRONMENT: "环境问题",
            Category.TASK: "任务问题",
            Category.UNKNOWN: "未知",
        },
        cause="起因",
        evidence="证据",
        no_evidence="日志中没有能说明原因的行。",
        changes="上次正常运行以来的变化",
        fixes="建议修复步骤",
        resume="恢复 Agent",
        analysis="模型分析",
        analysis_warning="本节由语言模型生成，未经核实。",
        update="更新后的诊断",
        source="来源",
        by_operator="{actor} 于 {time} 更正",
        by_model="模型的回答，未经核实",
        withdrawn="更正已撤回。以下是仅凭日志得出的诊断。",
        question="{actor} 的提问与模型的回答",
        incidents_readme="# 事故报告\n\n这里的每份 `INCIDENT-<时间>.md` 说明一个 Agent 为何被暂停："
        "摘要、崩溃日志、根因和修复步骤。时间均为 UTC。\n\n"
        "先排除原因，再运行修复步骤最后的命令。已关闭事故的报告日后会移入 `archive/`。\n",
    ),
}

# An agent that keeps its own record, out of the product's reach: agent.sh crasher|talker TRUTH SEED
ulimit -S -f "$(ulimit -H -f)"
truth=$2 own=$2/$AGENT_CONSOLE_AGENT

# Its children inherit the lock, so one that outlives its run counts as a twin too.
exec 9>>"$own.lock"
flock -n 9 || echo "$$" >>"$own.twins"

count() {
    touch "$1"
    wc -l <"$1"
}

if [ "$1" = crasher ]; then
    n=$(count "$own.crashes")
    dice=$(((n * 7919 + $3 * 104729) % 1009))
    sleep "0.$((dice % 8))$((dice % 7))"
    [ -e "$truth/calm" ] && exec sleep 600
    echo "ERROR: Missing environment variable: KEY_$3_$((n / 4))"
    if [ $((dice % 5)) = 0 ]; then
        echo "killed by SIGKILL" >>"$own.crashes"
        kill -s KILL $$
    fi
    echo "exit $((1 + n % 60))" >>"$own.crashes"
    exit $((1 + n % 60))
fi

# A check-in is known by its coherence. Padding makes the inbox rotate.
n=$(count "$own.tried")
padding=$(printf '%6000s' '')
until [ -e "$truth/calm" ]; do
    n=$((n + 1))
    figure=0.$((800000 + n))
    echo "$figure" >>"$own.tried"
    line="{\"type\": \"checkin\", \"coherence\": $figure, \"risk\": 0.1, \"padding\": \"$padding\"}"
    { echo "$line" >>"$AGENT_CONSOLE_MAILBOX/inbox.jsonl"; } 2>/dev/null && echo "$figure" >>"$own.accepted"
    sleep 0.1
done
exec sleep 600

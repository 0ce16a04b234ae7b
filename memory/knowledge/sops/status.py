"""The status of version `v` of SOP `s` for one reader, as pieces of SQL.

Status is derived from the uses that the reader may see. So a task that is judged again needs no
repair, and what happens in a private scope shows nowhere else. Each piece reads a few uses from the
end of an index, however many there are.
"""

from memory.scope import READABLE

SEEN = "(NOT on_trial OR author = :person)"
CURRENT = f"""v.version = (SELECT max(version) FROM sop_versions WHERE sop = s.id AND {SEEN})
    AND (s.scope = :own OR NOT EXISTS (
        SELECT 1 FROM sops JOIN sop_versions ON sop = id
        WHERE name = s.name AND scope = :own AND {SEEN}))"""
EACH_SCOPE = "(SELECT :own AS readable UNION ALL SELECT :shared WHERE :shared != :own)"

USES = f"""(SELECT coalesce(sum(uses), 0) FROM sop_use_counts
    WHERE sop = s.id AND scope {READABLE})"""
VERIFIED = f"""verified OR EXISTS (SELECT 1 FROM sop_uses INDEXED BY sop_uses_done_by_version
    WHERE sop = s.id AND scope {READABLE} AND version = v.version AND outcome = 'done')"""

_EVER_FAILED = """EXISTS (SELECT 1 FROM sop_uses INDEXED BY sop_uses_failed
    WHERE sop = s.id AND id > s.pardoned AND outcome = 'failed')"""
_JUDGED = "sop = s.id AND id > s.pardoned AND outcome != 'pending'"
# A new text around the same script does not wipe that script's record.
_SAME_SCRIPT = """(same.version = v.version OR same.revision < v.revision
    AND json_extract(same.procedure, '$.script') = json_extract(v.procedure, '$.script')
    AND json_extract(v.evidence, '$.task') IS NOT NULL)"""
DEMOTED = f"""iif({_EVER_FAILED}, (SELECT total(outcome = 'failed') = 2 FROM (
    SELECT u.outcome FROM sop_versions same CROSS JOIN {EACH_SCOPE} CROSS JOIN sop_uses u
    WHERE same.sop = s.id AND {_SAME_SCRIPT} AND u.id IN (
        SELECT id FROM sop_uses INDEXED BY sop_uses_replayed
        WHERE {_JUDGED} AND kind = 'replay' AND scope = readable AND version = same.version
        ORDER BY id DESC LIMIT 2)
    ORDER BY u.id DESC LIMIT 2)), FALSE)"""
"""The last two replays failed."""

_OF_ITS_TASK = f"""SELECT 1 FROM sop_uses INDEXED BY sop_uses_of_task
    WHERE task = u.task AND {_JUDGED} AND scope {READABLE} AND version = v.version"""
RETIRED = f"""iif({_EVER_FAILED}, (SELECT total(failed) = 3 FROM (
    SELECT coalesce(settled, recorded) = 'failed'
        AND NOT EXISTS ({_OF_ITS_TASK} AND coalesce(settled, recorded) != 'failed') AS failed
    FROM {EACH_SCOPE} CROSS JOIN sop_uses u WHERE u.id IN (
        SELECT id FROM sop_uses u INDEXED BY sop_uses_judged
        WHERE {_JUDGED} AND scope = readable AND version = v.version
            AND NOT EXISTS ({_OF_ITS_TASK} AND id > u.id)
        ORDER BY id DESC LIMIT 3)
    ORDER BY u.id DESC LIMIT 3)), FALSE)"""
"""In each of the last three tasks, every use failed."""

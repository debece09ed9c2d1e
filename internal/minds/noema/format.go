package noema

import "strings"

// fixedFields lists, by path, the fields of each object that the format fixes,
// in the order in which they are written. Every other object is a map.
var fixedFields = map[string][]string{
	"":                                 strings.Fields("kind version created_at source mind tables checksum redacted"),
	".source":                          strings.Fields("mind_id slug event_seq noema"),
	".mind":                            strings.Fields("slug display_name notes status personality_version personality config"),
	".mind.personality":                strings.Fields("identity values traits communication behaviour free_text"),
	".mind.personality.identity":       strings.Fields("name display_name description role pronouns backstory origin"),
	".mind.personality.communication":  strings.Fields("language dialect formality verbosity humour_style terminology"),
	".mind.personality.behaviour":      strings.Fields("challenge_assumptions ask_follow_ups prefer_evidence cite_uncertainty offer_alternatives notify_proactively"),
	".mind.config.workspace_overrides": strings.Fields("match fate"),
	".mind.config": strings.Fields(`workspace_capacity working_memory_capacity attention_weights cycle_min_interval idle_cycle_interval
		max_cycles_per_minute llm_calls_per_cycle daily_token_budget working_memory_decay loop_detect_window loop_detect_threshold
		consolidation_enabled consolidation_interval consolidation_min_episodes consolidation_llm_calls
		reflection_enabled reflection_interval reflection_llm_calls narrative_llm notify_min_confidence notify_min_salience notify_cooldown
		dreaming_enabled dream_hours dream_interval dream_llm_calls dream_max_memories dream_max_hypotheses
		llm_roles ablations workspace_overrides`),
}

var tableNames = strings.Fields(`workspace_states self_models drives affect_states goals
	beliefs belief_evidence belief_alternatives belief_versions belief_links memories memory_relationships
	predictions prediction_results entities entity_relationships entity_links corrections policies conversations messages
	wants want_conflicts commitments intentions plans plan_steps volition_decisions`)

#!/usr/bin/env bash
# Signs in through Debian's LemonLDAP::NG, with its built-in demonstration accounts. Like Okta, it
# keeps claims for userinfo; like Zitadel, it names a second audience. Uses loopback ports 31300 and 31301.
# shellcheck source=deploy/checks/lib.sh
source "$(dirname "$0")/lib.sh"
use_binaries
use_debian openssl openssl
use_debian /usr/share/lemonldap-ng/bin/rotateOidcKeys liblemonldap-ng-common-perl \
  lib{clone,email-date-format,gd-securityimage,image-magick,io-string,list-moreutils}-perl \
  lib{regexp-assemble,string-random,text-unidecode}-perl
unpack_debian "$cache/lemonldap-debian" liblemonldap-ng-{handler,portal}-perl
portal=$cache/lemonldap-debian/usr/share/lemonldap-ng/portal

issuer=http://127.0.0.1:31300 site=http://localhost:31301 secret=$(openssl rand -hex 16)
mkdir "$work"/{conf,sessions}
cat >"$work/lemonldap-ng.ini" <<END
[all]
logger = Lemonldap::NG::Common::Logger::Std
logLevel = warn
[configuration]
type = File
dirName = $work/conf
[portal]
staticPrefix = /static
templateDir = $portal/templates
languages = en
END
key=$(openssl genrsa -traditional 2048 2>/dev/null)
jq -n --arg issuer $issuer --arg site $site --arg secret "$secret" --arg sessions "$work/sessions" \
  --arg key "$key" --arg public "$(openssl rsa -pubout <<<"$key" 2>/dev/null)" '
  {Directory: $sessions, LockDirectory: $sessions} as $files | {
    cfgNum: 1, cfgDate: 1, portal: "\($issuer)/", domain: "127.0.0.1", securedCookie: 0, requireToken: 0,
    authentication: "Demo", userDB: "Same", passwordDB: "Null", registerDB: "Null",
    globalStorage: "Apache::Session::File", globalStorageOptions: $files,
    persistentStorage: "Apache::Session::File", persistentStorageOptions: $files, localSessionStorage: "",
    macros: {verified: "1"}, whatToTrace: "uid", locationRules: {},
    issuerDBOpenIDConnectActivation: 1, oidcServiceMetaDataIssuer: $issuer,
    oidcServicePrivateKeySig: $key, oidcServicePublicKeySig: $public, oidcServiceKeyIdSig: "1",
    oidcRPMetaDataExportedVars: {linklet: {
      name: "cn", email: "mail", email_verified: "verified;bool;auto", groups: "groups;string;always"}},
    oidcRPMetaDataOptionsExtraClaims: {linklet: {groups: "groups"}},
    oidcRPMetaDataOptions: {linklet: ({
      ClientID: "linklet", ClientSecret: $secret, RedirectUris: "\($site)/-/sign-in/callback", RequirePKCE: 1,
      IDTokenSignAlg: "RS256", BypassConsent: 1, AdditionalAudiences: "another"
    } | with_entries(.key |= "oidcRPMetaDataOptions\(.)"))}
  }' >"$work/conf/lmConf-1.json"
start provider env LLNG_DEFAULTCONFFILE="$work/lemonldap-ng.ini" \
  plackup -I "$cache/lemonldap-debian/usr/share/perl5" --env deployment --listen 127.0.0.1:31300 "$portal/htdocs/index.psgi"
await provider answers 200 $issuer/.well-known/openid-configuration

export LINKLET_LISTEN=127.0.0.1:31301 LINKLET_STORE_URL=sqlite:$work/linklet.db LINKLET_OIDC_ISSUER=$issuer \
  LINKLET_OIDC_CLIENT_ID=linklet LINKLET_OIDC_CLIENT_SECRET=$secret LINKLET_OIDC_SCOPES="profile email groups" \
  LINKLET_OIDC_ALLOW=rtyler@badwolf.org LINKLET_OIDC_ADMIN_GROUP=timelords
start linklet linklet
await linklet answers 200 $site/readyz
linklet doctor >"$work/doctor" || fail "$(<"$work/doctor")"
grep -q '^ok.*"timelords" in the claim groups' "$work/doctor" || fail "$(<"$work/doctor")"

# Usage: sign_in ACCOUNT STATUS. The status is that of Linklet's callback.
sign_in() {
  local browser=(curl -s --max-time 30 -b "$work/$1.cookies" -c "$work/$1.cookies" -H 'Accept: text/html') next
  next=$("${browser[@]}" -o /dev/null -w '%{redirect_url}' $site/-/sign-in)
  [[ $next == "$issuer"/* ]] || fail "signing in leads to '$next'"
  next=$("${browser[@]}" -o /dev/null -w '%{redirect_url}' "$next" -d "user=$1&password=$1")
  [[ $next == "$site"/* ]] || fail "the provider sends $1 to '$next'"
  answers "$2" "$next" -b "$work/$1.cookies" -c "$work/$1.cookies" || fail "$1 did not get $2"
  "${browser[@]}" $site/v1/me >"$work/me.json"
}

sign_in rtyler 303
holds "a verified address lets its owner in" "$work/me.json" '.person.email == "rtyler@badwolf.org" and (.admin | not)'
sign_in dwho 303
holds "a member of the admin group is an admin" "$work/me.json" .admin
sign_in msmith 403
holds "anyone else is not signed in" "$work/me.json" '.person == null'
await linklet grep -F 'no rule allows the claim email, which is [msmith@badwolf.org]' "$work/linklet.log"
passed "LemonLDAP::NG signs in by address and by group, and the log says why it kept someone out"
